# One Valkey with no disk: the servers refill it after a restart. While it is down they refuse writes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitlab-mcp-valkey
  labels: &labels
    app.kubernetes.io/name: gitlab-mcp-valkey
spec:
  replicas: 1
  # Two at once would each hold a part of the state.
  strategy:
    type: Recreate
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: valkey
          image: valkey/valkey:8-alpine
          command: [valkey-server]
          args: [--port, '6379', --save, '', --maxmemory, 64mb, --requirepass, $(VALKEY_PASSWORD)]
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: { name: gitlab-mcp, key: valkey-password }
          ports:
            - name: valkey
              containerPort: 6379
          livenessProbe:
            tcpSocket: { port: valkey }
          readinessProbe:
            tcpSocket: { port: valkey }
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { cpu: 500m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: gitlab-mcp-valkey
spec:
  selector:
    app.kubernetes.io/name: gitlab-mcp-valkey
  ports:
    - name: valkey
      port: 6379
      targetPort: valkey

apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gitlab-mcp-valkey
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: gitlab-mcp-valkey
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: gitlab-mcp
      ports:
        - port: 6379
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gitlab-mcp-to-valkey
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: gitlab-mcp
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: gitlab-mcp-valkey
      ports:
        - port: 6379

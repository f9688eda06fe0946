apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - valkey.yaml
  - network-policy.yaml

# The password is the key valkey-password of the Secret gitlab-mcp: letters and digits only.
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: gitlab-mcp
      spec:
        template:
          spec:
            containers:
              - name: server
                env:
                  - name: VALKEY_PASSWORD
                    valueFrom:
                      secretKeyRef: { name: gitlab-mcp, key: valkey-password }
                  - name: VALKEY_URL
                    value: valkey://:$(VALKEY_PASSWORD)@gitlab-mcp-valkey:6379

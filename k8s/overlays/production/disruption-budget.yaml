apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gitlab-mcp
spec:
  maxUnavailable: 1
  # When GitLab is down every pod is unready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gitlab-mcp

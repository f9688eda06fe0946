# The admin port is left out, so that no Ingress can reach it. Use kubectl port-forward, and scrape the pods.
apiVersion: v1
kind: Service
metadata:
  name: gitlab-mcp
spec:
  selector:
    app.kubernetes.io/name: gitlab-mcp
  ports:
    - name: http
      port: 80
      targetPort: http

# Two replicas on PostgreSQL. Name your own build of the image below, and make the secret first:
#
#   kubectl create secret generic slopewise --from-literal=SLOPEWISE_API_KEY=... \
#     --from-literal=SLOPEWISE_DATABASE=postgresql://...

apiVersion: apps/v1
kind: Deployment
metadata:
  name: slopewise
spec:
  replicas: 2
  selector:
    matchLabels: {app: slopewise}
  template:
    metadata:
      labels: {app: slopewise}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, then SLOPEWISE_MAX_IDLE_SECONDS, then the five seconds that jobs get.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: slopewise
          image: slopewise:local
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: slopewise}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            initialDelaySeconds: 20
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming for a moment after the pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: temp, mountPath: /tmp}
      volumes:
        - {name: temp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: slopewise
spec:
  selector: {app: slopewise}
  ports:
    - {name: http, port: 8000, targetPort: http}

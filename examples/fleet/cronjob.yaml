# UNTESTED: no cluster was at hand where this was written. See docs/fleet.md.
#
#   kubectl create secret generic habeas --from-env-file=secrets.env   # HABEAS_DB and ALERT_URL
#   kubectl apply -f cronjob.yaml
#
# The volume is where a record waits while the database is away. The pods that share it are one host, and their file
# locks have to see each other, so they must all be on one node, which ReadWriteOnce ensures.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: habeas-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: habeas-report
spec:
  # As in habeas.toml.
  schedule: "0 6 * * *"
  timeZone: Etc/UTC
  jobTemplate:
    spec:
      # A failed verdict is no reason to pay for the agent again.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          # So that habeas is not process 1, and what it has ended is reaped.
          shareProcessNamespace: true
          securityContext:
            fsGroup: 1000
          containers:
            - name: habeas
              image: habeas-report:0.1
              args: [run, report, --json]
              env:
                # Or every pod would be a new host.
                - { name: HABEAS_HOST, value: cluster }
              envFrom:
                - secretRef: { name: habeas }
              volumeMounts:
                - { name: state, mountPath: /state }
          volumes:
            - name: state
              persistentVolumeClaim: { claimName: habeas-state }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: habeas-watch
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext:
            fsGroup: 1000
          containers:
            - name: habeas
              image: habeas-report:0.1
              args: [watch, --once]
              env:
                - { name: HABEAS_HOST, value: cluster }
              envFrom:
                - secretRef: { name: habeas }
              volumeMounts:
                - { name: state, mountPath: /state }
          volumes:
            - name: state
              persistentVolumeClaim: { claimName: habeas-state }

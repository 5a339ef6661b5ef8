# Trains on two GPUs, and resumes from the newest checkpoint after a pre-emption. It needs the image
# in your registry, and a volume with the spec, the records and the images.
apiVersion: batch/v1
kind: Job
metadata:
  name: detectnet-v2
spec:
  backoffLimit: 3
  # A new pod starts only once the previous one has saved and released the results folder.
  podReplacementPolicy: Failed
  # A pre-emption does not count as a failed attempt.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  template:
    spec:
      restartPolicy: Never
      # After SIGTERM, training needs time to finish its step and write a checkpoint.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        # Otherwise every start walks the whole dataset, to change its group.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: train
          image: detectnet_v2
          workingDir: /work
          args: [train, -e, train.txt, -r, run, --gpus, "2", --use_amp, --max_restarts, "2"]
          resources:
            # Reserve CPUs for the threads that decode images, which a busy node would starve.
            requests:
              cpu: "8"
            limits:
              nvidia.com/gpu: 2
              # The image cache takes half of the memory that training leaves free.
              memory: 32Gi
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: work
          persistentVolumeClaim: {claimName: detectnet-v2}
        - name: shared-memory
          emptyDir: {medium: Memory}

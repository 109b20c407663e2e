# Give each storage host one striped xfs volume, and keep it so: hosts that get the label later join, and drift is
# mended. The agents must run with --host-setup. Nothing that holds data is ever formatted.
#
#   upkeep wait rollout/storage-volumes --for Available --fail-on Degraded
kind: Rollout
name: storage-volumes
spec:
  standing: true
  selector: tier=storage
  parallel: 25%
  template:
    steps:
      - hostSetup:
          raids:
            - name: fast
              level: RAID0
              devices: {modelRegex: "Instance Storage$"}
          filesystems:
            - device: /dev/md/fast
              type: xfs
          mounts:
            - device: /dev/md/fast
              mountPoint: /srv/fast
              options: [noatime, nodev]
          sysctls:
            - name: vm.swappiness
              value: 1

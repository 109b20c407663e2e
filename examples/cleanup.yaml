# After a Scylla cluster has grown, drop the data that its older nodes no longer own.
# The budget lets only one node of a cluster work at a time.
kind: Budget
name: scylla-gently
spec:
  selector: scylla-cluster
  per: scylla-cluster
  maxBusy: 1
---
kind: Target
name: events-a
labels: {scylla-cluster: events, zone: a}
spec:
  scylla: {endpoint: "http://127.0.1.1:10000"}
---
kind: Target
name: events-b
labels: {scylla-cluster: events, zone: b}
spec:
  scylla: {endpoint: "http://127.0.1.2:10000"}
---
# With no settings: all keyspaces that need it, retried until it succeeds.
kind: Operation
name: clean-events-a
spec:
  target: events-a
  steps:
    - scyllaCleanup: {}
---
# This one goes first, cleans two keyspaces, and gives up after four failures or three days.
kind: Operation
name: clean-events-b
spec:
  target: events-b
  reason: the disk is nearly full
  priority: 5
  deadline: 3d
  retry: {maxAttempts: 4, initialBackoff: 1m, maxBackoff: 15m}
  steps:
    - scyllaCleanup: {keyspaces: [clicks, sessions]}
      timeout: 8h
---
# From then on, clean the whole cluster once a month.
kind: Schedule
name: clean-events-monthly
spec:
  cron: "15 1 1 * *"
  timeZone: Europe/Lisbon
  rollout:
    selector: scylla-cluster=events
    by: zone
    template:
      steps:
        - scyllaCleanup: {}

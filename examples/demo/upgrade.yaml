# Upgrade them as fast as the budget allows, after one canary.
kind: Rollout
name: upgrade
spec:
  selector: pool=web
  parallel: 100%
  canary: 1
  maxFailures: 1
  template:
    expectedDuration: 3s
    retry: {initialBackoff: 4s}
    steps:
      - command: {name: fetch, args: ["2.0"]}
      - command: {name: activate, args: ["2.0"]}
      - sleep: {duration: 2s} # time to warm up

# Work that starts by itself when a target's condition calls for it, and a gate that holds planned work back.

# A node that has been silent for a minute is switched off, and only then are its pods replaced elsewhere.
# If more than three nodes go silent the cause is likely the network, so nothing is done.
kind: Remedy
name: fence-silent-node
spec:
  selector: site=shop
  when:
    condition: KubernetesAvailable
    status: "False"
    for: 1m
  stormGuard: {maxAffected: 3, cooldown: 15m}
  limit: {perTarget: 1, within: 12h}
  template:
    steps:
      - ironicPower: {state: "OFF"}
      - kubernetesFailover: {}
---
kind: Remedy
name: clean-after-ring-change
spec:
  selector: scylla-cluster
  when:
    condition: ScyllaCleanupNeeded
    status: "True"
    for: 15m
  template:
    steps:
      - scyllaCleanup: {}
---
kind: Backend
name: monitoring
spec:
  prometheus: {endpoint: "http://127.0.0.1:9090"}
---
# Disruptive work starts only while 95% of the front ends answer. No data shuts the gate too.
kind: Gate
name: shop-is-serving
spec:
  selector: site=shop
  backend: monitoring
  query: avg(up{job="storefront"})
  min: 0.95

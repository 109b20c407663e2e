# Hand back leased machines: move their pods away, wipe their disks, and take them out of the fleet.
kind: Backend
name: shop
spec:
  kubernetes: {kubeconfigSecret: shop.kubeconfig}
  discover: true
  targetLabels: {site: shop}
  labelsFrom: {zone: topology.kubernetes.io/zone}
---
kind: Backend
name: metal
spec:
  ironic: {endpoint: "http://127.0.0.1:6385"}
---
# One machine under both its names, so that the wipe knows whether the node still serves.
kind: Target
name: leased-17
labels: {lease: ending}
spec:
  ironic: {backend: metal, node: chassis-17}
  kubernetes: {backend: shop, node: worker-17}
---
kind: Rollout
name: end-lease
spec:
  selector: lease=ending
  parallel: 2
  deadline: 14d
  # All the machines are marked first, so that no pod moves to one that is about to go.
  prepare:
    - kubernetesMarkForRemoval: {}
  template:
    steps:
      - kubernetesDrain: {}
        timeout: 90m
      - ironicDeprovision: {}
      - kubernetesDeleteNode: {}
      - retire: {}

apiVersion: v2
name: upkeep
description: The one gate through which maintenance on a fleet goes
type: application
version: 0.1.0
appVersion: devel
kubeVersion: ">=1.28.0-0"

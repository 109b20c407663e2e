# Six web servers in two racks, of which one in each rack may be out of service.
- {kind: Target, name: web-1, labels: {pool: web, rack: a}}
- {kind: Target, name: web-2, labels: {pool: web, rack: a}}
- {kind: Target, name: web-3, labels: {pool: web, rack: a}}
- {kind: Target, name: web-4, labels: {pool: web, rack: b}}
- {kind: Target, name: web-5, labels: {pool: web, rack: b}}
- {kind: Target, name: web-6, labels: {pool: web, rack: b}}
- kind: Budget
  name: one-per-rack
  spec: {selector: pool=web, per: rack, maxUnavailable: 1}

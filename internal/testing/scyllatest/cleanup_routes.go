package scyllatest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

func (n *Node) cleanupRoutes() map[string]handler {
	routes := map[string]handler{
		"POST /storage_service/keyspace_cleanup/{keyspace}":            func(r request) any { return n.cleanup(r, false) },
		"GET /compaction_manager/compactions":                          n.listCompactions,
		"POST /compaction_manager/stop_compaction":                     n.stopCompaction,
		"POST /compaction_manager/stop_keyspace_compaction/{keyspace}": n.stopCompaction,
	}
	if n.cluster.options.Profile.Async {
		routes["POST /tasks/compaction/keyspace_cleanup/{keyspace}"] = func(r request) any { return n.cleanup(r, true) }
	}
	return routes
}

func (n *Node) cleanup(r request, async bool) any {
	c, name := n.cluster, r.PathValue("keyspace")
	keyspace, exists := c.keyspaces[name]
	if !exists {
		return refuse(http.StatusBadRequest, noKeyspace(name))
	}
	tables := keyspace.Tables
	if named := r.FormValue("cf"); named != "" {
		tables = strings.Split(named, ",")
	}
	for _, table := range tables {
		if !slices.Contains(keyspace.Tables, table) {
			return refuse(http.StatusBadRequest, fmt.Sprintf("Can't find a column family %s in keyspace %s", table, name))
		}
	}
	switch {
	case keyspace.Replication != Vnodes && async:
		return uuid.Nil.String()
	case keyspace.Replication != Vnodes:
		return 0
	case len(c.members((*Node).joining)) > 0:
		return refuse(http.StatusInternalServerError, "std::runtime_error (Can not perform cleanup operation when topology changes)")
	}
	started := n.start(&job{keyspace: name, tables: tables, async: async})
	if async {
		return started.id
	}
	c.await(func() bool { return started.ended || r.detached })
	if started.failure != "" {
		return refuse(http.StatusInternalServerError, started.failure)
	}
	return 0
}

func (n *Node) listCompactions(request) any {
	listsQueued := n.cluster.options.Profile.StopHolds
	compactions := []object{}
	for _, j := range n.jobs {
		if j == n.active || (listsQueued && j.table != "") {
			_, table, _ := strings.Cut(j.table, ".")
			compactions = append(compactions, object{
				"id": j.id, "ks": j.keyspace, "cf": table, "task_type": "CLEANUP", "completed": 250, "total": 1000, "unit": "keys",
			})
		}
	}
	return compactions
}

func (n *Node) stopCompaction(r request) any {
	switch kind := r.FormValue("type"); {
	case kind == "":
		return refuse(http.StatusBadRequest, "Missing mandatory parameter 'type'")
	case slices.Contains([]string{"COMPACTION", "SCRUB", "UPGRADE", "RESHAPE"}, kind), kind == "MAJOR" && n.cluster.options.Profile.StopHolds:
		return void
	case kind != "CLEANUP":
		return refuse(http.StatusInternalServerError, "std::runtime_error (Compaction of type "+kind+" cannot be stopped by compaction manager)")
	}
	hit, keyspace, tables := n.active, r.PathValue("keyspace"), r.FormValue("tables")
	if hit == nil || (keyspace != "" && keyspace != hit.keyspace) {
		return void
	}
	if tables == "" || slices.Contains(strings.Split(tables, ","), strings.TrimPrefix(hit.table, keyspace+".")) {
		hit.stopped = true
		n.cluster.changed.Broadcast()
		n.cluster.await(func() bool { return !hit.stopped || n.active != hit })
	}
	return void
}

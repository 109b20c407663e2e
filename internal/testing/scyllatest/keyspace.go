package scyllatest

// AddKeyspace creates a keyspace whose tables need cleanup on every node.
func (c *Cluster) AddKeyspace(name string, tables ...string) {
	c.change(func() { c.keyspaces[name] = Keyspace{Tables: tables} })
}

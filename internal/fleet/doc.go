// Package fleet holds the domain's types and the rules that need nothing but those types.
//
// Resources are the API's own messages. Once a message is in the state it is shared and must not be changed:
// clone it, change the clone, and put that.
package fleet

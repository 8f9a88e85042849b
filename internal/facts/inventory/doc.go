// Package inventory compares the descriptions of hosts, and writes them for people and programs.
package inventory

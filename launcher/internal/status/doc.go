// Package status says where a run stands, from its growing result and from the notice that it posts beside that.
package status

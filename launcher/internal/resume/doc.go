// Package resume joins what a stopped run has measured to a new sitting, whose ranks may come in another order.
package resume

// Package fabric reads descriptions of a network: Slurm's topology in its three
// forms, the output of ibnetdiscover, and the forwarding tables of dump_fts. It
// places the ends of a run in them and traces routes.
package fabric

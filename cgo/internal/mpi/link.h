#ifndef LINKTEST_MPI_LINK_H
#define LINKTEST_MPI_LINK_H

#include "api.h"
#include "transport.h"

/* These return MPI's code. Text has room for LT_MPI_VERSION_BYTES or LT_MPI_ERROR_BYTES. */
int lt_mpi_version(const struct lt_mpi *, char *text);
int lt_mpi_explain(const struct lt_mpi *, int code, char *text);
int lt_mpi_join(const struct lt_mpi *, int *rank, int *ranks); /* initialises MPI if need be */
int lt_mpi_broadcast(const struct lt_mpi *, void *data, int bytes);
int lt_mpi_finalize(const struct lt_mpi *);

int lt_mpi_finalized(const struct lt_mpi *);

/* Calls one of the MPIX_Query_..._support functions. */
int lt_mpi_query(void *function);

/* Calls MPI_Abi_get_version, and returns whether the library has the standard ABI. */
int lt_mpi_standard(void *function);

/* Returns an endpoint to be released with free, or NULL without memory. */
struct lt_endpoint *lt_mpi_new(const struct lt_mpi *, int rank);

#endif

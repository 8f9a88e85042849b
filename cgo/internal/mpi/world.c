/* The calls that concern the whole world. */
#include "link.h"

int lt_mpi_version(const struct lt_mpi *mpi, char *text) {
    int length;
    return mpi->MPI_Get_library_version(text, &length);
}

int lt_mpi_explain(const struct lt_mpi *mpi, int code, char *text) {
    int length;
    return mpi->MPI_Error_string(code, text, &length);
}

/* Plain MPI_Init, as the benchmarks and most programs call it: at any higher thread
 * level Open MPI takes locks for every message. Go's other threads never call MPI. */
int lt_mpi_join(const struct lt_mpi *mpi, int *rank, int *ranks) {
    int running, code = mpi->MPI_Initialized(&running);
    if (!code && !running)
        code = mpi->MPI_Init(NULL, NULL);
    if (!code)
        code = mpi->MPI_Comm_set_errhandler(mpi->world, mpi->errors_return);
    if (!code)
        code = mpi->MPI_Comm_rank(mpi->world, rank);
    return code ? code : mpi->MPI_Comm_size(mpi->world, ranks);
}

int lt_mpi_broadcast(const struct lt_mpi *mpi, void *data, int bytes) {
    return mpi->MPI_Bcast(data, bytes, mpi->byte, 0, mpi->world);
}

int lt_mpi_finalize(const struct lt_mpi *mpi) {
    return mpi->MPI_Finalize();
}

int lt_mpi_finalized(const struct lt_mpi *mpi) {
    int over = 0;
    mpi->MPI_Finalized(&over);
    return over;
}

int lt_mpi_query(void *function) {
    return ((int (*)(void))function)();
}

int lt_mpi_standard(void *function) {
    int major = -1, minor = -1; /* which a library with an ABI of its own answers too */
    return ((int (*)(int *, int *))function)(&major, &minor) == 0 && major > 0;
}

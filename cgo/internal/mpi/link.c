/* A link is a peer's rank and a tag in MPI_COMM_WORLD; the connections are the library's affair. */
#include "link.h"
#include "pieces.h"

#include <stdlib.h>
#include <string.h>

enum {
    IDS = 127, /* tags for links, times those for failures, stay within the 32767 of every MPI */
    FAILURES = 256,
    IDLE_TAG = IDS * FAILURES, /* which nobody sends */
    CANCEL_TESTS = 64,         /* a receive that has not begun is withdrawn by the first */
    POLL_TRIES = 16,           /* well under a microsecond in shared memory */
};

_Static_assert((int)LT_MAX_LINKS_TO_PEER <= IDS, "the links to a peer have different tags");

struct mpi_link {
    struct lt_link base;
    int peer, tag_in, tag_out;
    struct lt_pieces out, in;
    unsigned freed; /* of the pieces in, which lags behind those that are done */
};

struct mpi_endpoint {
    struct lt_endpoint base;
    struct lt_mpi mpi;
    unsigned failures;
    unsigned made, held; /* links */
    bool spoiled;        /* one of those that were held together has failed */
    int last_peer;
    bool yields; /* the library was set to give the core away when idle */
};

static inline const struct lt_mpi *api(const struct lt_link *link) {
    return &((const struct mpi_endpoint *)link->endpoint)->mpi;
}

__attribute__((cold)) static int fail(struct lt_endpoint *base, const char *call, int code) {
    char text[LT_MPI_ERROR_BYTES] = "";
    lt_mpi_explain(&((struct mpi_endpoint *)base)->mpi, code, text);
    text[strcspn(text, "\n")] = 0; /* MPICH goes on with a stack trace */
    return lt_fail(base, "%s: %s", call, text);
}

/* On a link the loop does the yielding. If the library did too, each message would wait for two turns. */
static void leave_yielding_to_loop(struct mpi_endpoint *endpoint, bool on) {
    if (endpoint->mpi.set_yield && on)
        endpoint->yields = endpoint->mpi.set_yield(false);
    else if (endpoint->mpi.set_yield)
        endpoint->mpi.set_yield(endpoint->yields);
}

/* The receiver picks the tag. Only a failed link leaves messages behind, so the
 * count of failures keeps them from later links even where two share a remainder.
 * The links to one peer are offered one after the other. */
static int mpi_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct mpi_endpoint *endpoint = (struct mpi_endpoint *)base;
    unsigned window = lt_piece_window(base, meeting->largest, LT_MAX_WINDOW);
    if (window < 2)
        return LT_ERROR;
    struct mpi_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    link->base = (struct lt_link){.endpoint = base, .window = window};
    if (endpoint->held++ == 0)
        leave_yielding_to_loop(endpoint, true);
    link->peer = endpoint->last_peer = meeting->peer;
    link->tag_in = (int)(endpoint->failures % FAILURES * IDS + endpoint->made++ % IDS);
    memcpy(blob, &link->tag_in, *bytes = sizeof link->tag_in);
    *made = &link->base;
    return LT_OK;
}

static int mpi_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct mpi_link *link = (struct mpi_link *)base;
    if (bytes != sizeof link->tag_out)
        return lt_fail(base->endpoint, "the peer's tag has %zu bytes, not %zu", bytes, sizeof link->tag_out);
    memcpy(&link->tag_out, blob, bytes);
    return LT_OK;
}

static int mpi_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct mpi_link *link = (struct mpi_link *)base;
    const struct lt_mpi *mpi = api(base);
    do {
        int n = lt_piece_bytes(bytes);
        int code = mpi->MPI_Isend(buffer, n, mpi->byte, link->peer, link->tag_out, mpi->world,
                                  lt_next_piece(&link->out));
        if (code)
            return fail(base->endpoint, "MPI_Isend", code);
        buffer = (const char *)buffer + n;
        lt_piece_started(&link->out, (bytes -= n) == 0);
    } while (bytes);
    return LT_OK;
}

/* Frees the receives that are done, and learns whether they failed. This waits for the
 * next receive, when the answer is on its way, instead of holding the answer up. */
static inline int free_received(struct mpi_link *link) {
    const struct lt_mpi *mpi = api(&link->base);
    int done, code = 0;
    while (!code && link->freed != link->in.done)
        code = mpi->MPI_Test(&link->in.requests[link->freed++ % LT_MAX_PIECES], &done, mpi->status_ignore);
    return code;
}

static int mpi_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct mpi_link *link = (struct mpi_link *)base;
    const struct lt_mpi *mpi = api(base);
    int earlier = free_received(link);
    if (earlier)
        return fail(base->endpoint, "receive", earlier);
    do {
        int n = lt_piece_bytes(bytes);
        int code = mpi->MPI_Irecv(buffer, n, mpi->byte, link->peer, link->tag_in, mpi->world,
                                  lt_next_piece(&link->in));
        if (code)
            return fail(base->endpoint, "MPI_Irecv", code);
        buffer = (char *)buffer + n;
        lt_piece_started(&link->in, (bytes -= n) == 0);
    } while (bytes);
    return LT_OK;
}

static inline lt_handle value(const struct lt_mpi *mpi, void **request) {
    int small;
    memcpy(&small, request, sizeof small);
    return mpi->int_handles ? (lt_handle)small : (lt_handle)*request;
}

/* Completes requests from the oldest on. Asking after one that is not done is what drives the library.
 * The only link asks several times in a row, and so sees a message sooner; one of many must not keep the
 * others waiting. */
static int mpi_poll(struct lt_link *base) {
    struct mpi_link *link = (struct mpi_link *)base;
    const struct lt_mpi *mpi = api(base);
    int done = 1, code;
    for (void **request; done && (request = lt_oldest_piece(&link->out));) {
        if ((code = mpi->MPI_Test(request, &done, mpi->status_ignore))) {
            lt_piece_done(&link->out); /* the library may have freed it */
            return fail(base->endpoint, "send", code);
        }
        base->sent += done ? lt_piece_done(&link->out) : 0;
        base->moved += done != 0;
    }
    int tries = ((struct mpi_endpoint *)base->endpoint)->held == 1 ? POLL_TRIES : 1;
    for (void **request; (request = lt_oldest_piece(&link->in)); base->moved++) {
        lt_handle handle = value(mpi, request);
        do
            code = mpi->MPI_Request_get_status(handle, &done, mpi->status_ignore);
        while (!code && !done && --tries > 0);
        if (code)
            return fail(base->endpoint, "receive", code);
        if (!done)
            break;
        base->received += lt_piece_done(&link->in);
    }
    return LT_OK;
}

/* Returns whether the receive can no longer write to its buffer. */
static int withdraw(const struct lt_mpi *mpi, void **request) {
    int done = 0;
    for (int i = 0; i < CANCEL_TESTS && !done; i++)
        if (mpi->MPI_Test(request, &done, mpi->status_ignore))
            return 1;
    if (!done)
        mpi->MPI_Request_free(request);
    return done;
}

static void mpi_disconnect(struct lt_link *base, int clean) {
    struct mpi_endpoint *endpoint = (struct mpi_endpoint *)base->endpoint;
    struct mpi_link *link = (struct mpi_link *)base;
    const struct lt_mpi *mpi = &endpoint->mpi;
    endpoint->spoiled |= !clean;
    while (free_received(link))
        continue;
    for (unsigned i = link->in.done; i != link->in.started; i++)
        mpi->MPI_Cancel(&link->in.requests[i % LT_MAX_PIECES]);
    for (void **request; (request = lt_oldest_piece(&link->in)); lt_piece_done(&link->in))
        endpoint->base.tainted |= !withdraw(mpi, request);
    /* Few libraries can cancel a send. It stays with the library, under a tag that is not asked for again. */
    for (void **request; (request = lt_oldest_piece(&link->out)); lt_piece_done(&link->out))
        mpi->MPI_Request_free(request);
    free(link);
    if (--endpoint->held)
        return;
    endpoint->failures += endpoint->spoiled;
    endpoint->spoiled = false;
    leave_yielding_to_loop(endpoint, false);
}

static int mpi_collective(struct lt_endpoint *base, enum lt_collective kind, const void *from, void *to,
                          size_t bytes) {
    const struct lt_mpi *mpi = &((struct mpi_endpoint *)base)->mpi;
    bool reduces = kind == LT_ALL_REDUCE;
    const char *call = reduces ? "MPI_Allreduce" : "MPI_Alltoall";
    size_t count = reduces ? bytes / sizeof(int) : bytes;
    if (count > INT32_MAX)
        return lt_fail(base, "%s cannot take messages of %zu bytes", call, bytes);
    int code = reduces
                   ? mpi->MPI_Allreduce(from, to, (int)count, mpi->integer, mpi->sum, mpi->world)
                   : mpi->MPI_Alltoall(from, (int)count, mpi->byte, to, (int)count, mpi->byte, mpi->world);
    return code ? fail(base, call, code) : LT_OK;
}

/* A send that is complete may still wait inside the library, which moves it only when called. */
static void mpi_idle(struct lt_endpoint *base) {
    const struct mpi_endpoint *endpoint = (struct mpi_endpoint *)base;
    const struct lt_mpi *mpi = &endpoint->mpi;
    int found;
    mpi->MPI_Iprobe(endpoint->last_peer, IDLE_TAG, mpi->world, &found, mpi->status_ignore);
}

static const struct lt_ops ops = {.offer = mpi_offer,
                                  .connect = mpi_connect,
                                  .send = mpi_send,
                                  .receive = mpi_receive,
                                  .poll = mpi_poll,
                                  .disconnect = mpi_disconnect,
                                  .collective = mpi_collective,
                                  .idle = mpi_idle};

struct lt_endpoint *lt_mpi_new(const struct lt_mpi *mpi, int rank) {
    struct mpi_endpoint *endpoint = malloc(sizeof *endpoint);
    if (endpoint)
        *endpoint = (struct mpi_endpoint){.base = {.ops = &ops, .eager = 1}, .mpi = *mpi, .last_peer = rank};
    return (struct lt_endpoint *)endpoint;
}

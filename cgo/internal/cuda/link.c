/* Each side maps the other's buffers by CUDA IPC. A sender passes a note that says where its message
 * lies; the receiver copies it from GPU to GPU, and answers once the copy's event has completed.
 * Nobody writes to another's GPU, so a peer that wakes up late can do no harm. */
#include "gpu.h"
#include "queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = LT_MAX_WINDOW / 4, /* a window of messages and their answers never fill the notes' own */
    COPIES = 32,                /* under way at once */
    PIECE_BYTES = 1 << 30,      /* a copy shows no progress until it ends */
};

struct note {
    enum { ON_GPU, ENCLOSED, RECEIVED } kind;
    uint64_t bytes;
    union {
        uint64_t offset; /* in the sender's data region */
        char enclosed[32];
        uint64_t received; /* messages so far */
    };
};

struct blob {
    CUipcMemHandle handle;
    uint64_t bytes;
};

struct cuda_endpoint {
    struct lt_endpoint base;
    struct lt_gpu *gpu;
    struct lt_endpoint *notes;
    struct blob own;
    CUstream stream;
    CUevent events[COPIES];
};

struct cuda_link {
    struct lt_link base;
    struct lt_link *notes;
    CUdeviceptr peer;
    uint64_t peer_bytes;

    struct note outgoing[LT_MAX_WINDOW], incoming;
    uint64_t written, read; /* notes */

    struct note offers[WINDOW];
    struct lt_queue in;
    uint64_t offered, started, answered; /* messages */
    uint64_t issued, retired;            /* copies */
    uint64_t received_after[COPIES];
};

#define CALL(endpoint, ...) LT_GPU_CALL((endpoint)->gpu, (endpoint)->base.error, __VA_ARGS__)

static inline struct cuda_endpoint *endpoint_of(const struct cuda_link *link) {
    return (struct cuda_endpoint *)link->base.endpoint;
}

static inline int on_gpu(const struct cuda_endpoint *endpoint, const char *buffer, size_t bytes) {
    return bytes && (uintptr_t)buffer - (uintptr_t)endpoint->base.data.base < endpoint->base.data.bytes;
}

/* Passes on the result of a call to the notes' endpoint. */
static inline int relay(struct cuda_endpoint *endpoint, int status) {
    return status == LT_ERROR ? lt_fail(&endpoint->base, "%s", endpoint->notes->error) : status;
}

static int write_note(struct cuda_link *link, struct note note) {
    struct cuda_endpoint *endpoint = endpoint_of(link);
    struct note *kept = &link->outgoing[link->written++ % LT_MAX_WINDOW];
    *kept = note;
    return relay(endpoint, endpoint->notes->ops->send(link->notes, kept, sizeof note));
}

static int expect_note(struct cuda_link *link) {
    struct cuda_endpoint *endpoint = endpoint_of(link);
    return relay(endpoint,
                 endpoint->notes->ops->receive(link->notes, &link->incoming, sizeof link->incoming));
}

static int cuda_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct cuda_link *link = (struct cuda_link *)base;
    struct note note = {.kind = ENCLOSED, .bytes = bytes};
    if (on_gpu(endpoint_of(link), buffer, bytes)) {
        note.kind = ON_GPU;
        note.offset = (uintptr_t)buffer - (uintptr_t)base->endpoint->data.base;
    } else if (bytes > sizeof note.enclosed) {
        return lt_fail(base->endpoint, "a message of %zu bytes must lie on the GPU", bytes);
    } else if (bytes) {
        memcpy(note.enclosed, buffer, bytes);
    }
    return write_note(link, note);
}

static int cuda_receive(struct lt_link *base, void *buffer, size_t bytes) {
    lt_enqueue(&((struct cuda_link *)base)->in, buffer, bytes);
    return LT_OK;
}

static int start_copies(struct cuda_link *link) {
    struct cuda_endpoint *endpoint = endpoint_of(link);
    while (link->started < link->in.posted && link->started < link->offered &&
           link->issued - link->retired < COPIES) {
        const struct note *offer = &link->offers[link->started % WINDOW];
        struct lt_region rest = lt_rest(&link->in, link->started);
        if (offer->bytes != link->in.offset + rest.bytes ||
            (offer->kind == ON_GPU) != on_gpu(endpoint, rest.base, rest.bytes) ||
            (offer->kind == ON_GPU && offer->offset + offer->bytes > link->peer_bytes))
            return lt_fail(&endpoint->base, "the peer's message does not fit its receive");
        if (offer->kind == ENCLOSED) {
            if (link->retired < link->issued) /* messages complete in order */
                break;
            memcpy(rest.base, offer->enclosed, rest.bytes);
            link->base.received = ++link->started;
            continue;
        }
        size_t bytes = rest.bytes < PIECE_BYTES ? rest.bytes : PIECE_BYTES;
        CUdeviceptr from = link->peer + offer->offset + link->in.offset;
        if (CALL(endpoint, cuMemcpyDtoDAsync_v2, (uintptr_t)rest.base, from, bytes, endpoint->stream) ||
            CALL(endpoint, cuEventRecord, endpoint->events[link->issued % COPIES], endpoint->stream))
            return LT_ERROR;
        lt_advance(&link->in, &link->started, bytes);
        link->received_after[link->issued++ % COPIES] = link->started;
    }
    return LT_OK;
}

static int finish_copies(struct cuda_link *link) {
    struct cuda_endpoint *endpoint = endpoint_of(link);
    while (link->retired < link->issued) {
        unsigned result = endpoint->gpu->api.cuEventQuery(endpoint->events[link->retired % COPIES]);
        if (result == LT_CUDA_ERROR_NOT_READY)
            break;
        if (lt_gpu_check(endpoint->gpu, endpoint->base.error, "copying from the peer's GPU", result))
            return LT_ERROR;
        link->base.received = link->received_after[link->retired++ % COPIES];
        link->base.moved++;
    }
    return LT_OK;
}

static int read_notes(struct cuda_link *link) {
    struct cuda_endpoint *endpoint = endpoint_of(link);
    for (;; link->read++) {
        if (relay(endpoint, endpoint->notes->ops->poll(link->notes)))
            return LT_ERROR;
        if (link->notes->received == link->read)
            return LT_OK;
        if (link->incoming.kind == RECEIVED)
            link->base.sent = link->incoming.received;
        else
            link->offers[link->offered++ % WINDOW] = link->incoming;
        if (expect_note(link))
            return LT_ERROR;
    }
}

static int cuda_poll(struct lt_link *base) {
    struct cuda_link *link = (struct cuda_link *)base;
    if (read_notes(link) || start_copies(link) || finish_copies(link))
        return LT_ERROR;
    if (link->answered == base->received)
        return LT_OK;
    link->answered = base->received;
    return write_note(link, (struct note){.kind = RECEIVED, .received = base->received});
}

static int cuda_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                      void *blob, size_t *bytes) {
    struct cuda_endpoint *endpoint = (struct cuda_endpoint *)base;
    struct cuda_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    link->base = (struct lt_link){.endpoint = base, .window = WINDOW};
    struct lt_meeting of_notes = *meeting;
    of_notes.largest = sizeof(struct note);
    if (relay(endpoint, endpoint->notes->ops->offer(endpoint->notes, &of_notes, &link->notes, blob, bytes))) {
        free(link);
        return LT_ERROR;
    }
    memcpy((char *)blob + *bytes, &endpoint->own, sizeof endpoint->own);
    *bytes += sizeof endpoint->own;
    *made = &link->base;
    return LT_OK;
}

static int cuda_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct cuda_link *link = (struct cuda_link *)base;
    struct cuda_endpoint *endpoint = endpoint_of(link);
    struct blob peer;
    CUdeviceptr mapped;
    if (bytes < sizeof peer)
        return lt_fail(base->endpoint, "the peer's address has only %zu bytes", bytes);
    bytes -= sizeof peer;
    memcpy(&peer, (const char *)blob + bytes, sizeof peer);
    int status = relay(endpoint, endpoint->notes->ops->connect(link->notes, blob, bytes));
    if (status != LT_OK)
        return status;
    char cause[LT_ERROR_BYTES];
    if (LT_GPU_CALL(endpoint->gpu, cause, cuIpcOpenMemHandle_v2, &mapped, peer.handle,
                    LT_CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
        return lt_fail(
            base->endpoint,
            "%.300s; the two GPUs need peer access (nvidia-smi topo -p2p r), and Slurm must not bind a "
            "rank to one GPU (--gpu-bind=none)",
            cause);
    link->peer = mapped;
    link->peer_bytes = peer.bytes;
    return expect_note(link);
}

static void cuda_disconnect(struct lt_link *base, int clean) {
    struct cuda_link *link = (struct cuda_link *)base;
    struct cuda_endpoint *endpoint = endpoint_of(link);
    if (link->peer) { /* the copies are this side's own, and end whatever the peer does */
        endpoint->gpu->api.cuStreamSynchronize(endpoint->stream);
        endpoint->gpu->api.cuIpcCloseMemHandle(link->peer);
    }
    endpoint->notes->ops->disconnect(link->notes, clean);
    free(link);
}

static const struct lt_ops ops = {.offer = cuda_offer,
                                  .connect = cuda_connect,
                                  .send = cuda_send,
                                  .receive = cuda_receive,
                                  .poll = cuda_poll,
                                  .disconnect = cuda_disconnect};

struct lt_endpoint *lt_cuda_new(struct lt_gpu *gpu, struct lt_endpoint *notes) {
    struct cuda_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint)
        *endpoint =
            (struct cuda_endpoint){.base = {.ops = &ops, .eager = notes->eager}, .gpu = gpu, .notes = notes};
    return (struct lt_endpoint *)endpoint;
}

int lt_cuda_open(struct lt_endpoint *base) {
    struct cuda_endpoint *endpoint = (struct cuda_endpoint *)base;
    endpoint->own.bytes = base->data.bytes;
    if (CALL(endpoint, cuCtxSetCurrent, endpoint->gpu->context) ||
        CALL(endpoint, cuIpcGetMemHandle, &endpoint->own.handle, (uintptr_t)base->data.base) ||
        CALL(endpoint, cuStreamCreate, &endpoint->stream, LT_CU_STREAM_NON_BLOCKING))
        return LT_ERROR;
    for (int i = 0; i < COPIES; i++)
        if (CALL(endpoint, cuEventCreate, &endpoint->events[i], LT_CU_EVENT_DISABLE_TIMING))
            return LT_ERROR;
    return LT_OK;
}

void lt_cuda_close(struct lt_endpoint *base) {
    struct cuda_endpoint *endpoint = (struct cuda_endpoint *)base;
    for (int i = 0; i < COPIES && endpoint->events[i]; i++)
        endpoint->gpu->api.cuEventDestroy_v2(endpoint->events[i]);
    if (endpoint->stream)
        endpoint->gpu->api.cuStreamDestroy_v2(endpoint->stream);
    free(endpoint);
}

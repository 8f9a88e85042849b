/* Each side of a link has an inbox in anonymous shared memory, which its partner maps through
 * /proc and writes into. Nothing has a name, so nothing is left behind by a crash.
 *
 * A message travels in pieces, each announced by a slot of one cache line. A small
 * message lies in the slot itself. Larger pieces pass through a ring, so that the
 * two copies overlap and every byte really crosses from one core to the other. */
#define _GNU_SOURCE
#include "shm.h"
#include "queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    LINE = 64,
    APART = 128, /* prefetchers fetch lines in pairs */
    SLOTS = 128,
    INLINE_BYTES = LINE - sizeof(uint64_t),
    PIECE_BYTES = 32 << 10,
    RING_BYTES = 256 << 10,
};

struct slot {
    _Atomic uint64_t number; /* of the piece, from 1 */
    char data[INLINE_BYTES];
};

/* How far a side has come in an inbox. Both sides derive the same positions from the sizes. */
struct position {
    uint64_t pieces, ring;
};

struct inbox {
    uint64_t cookie;
    alignas(APART) _Atomic uint64_t read_pieces;
    _Atomic uint64_t read_ring;
    alignas(APART) struct slot slots[SLOTS];
    alignas(4096) char ring[RING_BYTES];
};

struct blob {
    int32_t pid, fd;
    uint64_t cookie;
};

/* An inbox of this rank, and the descriptor by which a peer finds it. */
struct own_inbox {
    struct inbox *inbox; /* NULL if there is none */
    int fd;
};

struct shm_endpoint {
    struct lt_endpoint base;
    struct own_inbox spare; /* of an earlier link, for the next */
};

struct shm_link {
    struct lt_link base;
    struct own_inbox own;
    struct inbox *peer;
    struct position written, read;
    struct position freed; /* what the peer was last seen to have read */
    int uses_ring;
    struct lt_queue out, in;
};

static size_t piece_of(size_t rest) {
    return rest < PIECE_BYTES ? rest : PIECE_BYTES;
}

/* Returns where in the endless ring a piece ends. No piece wraps around. */
static uint64_t ring_end(uint64_t start, size_t piece) {
    size_t room = RING_BYTES - start % RING_BYTES;
    piece = (piece + LINE - 1) / LINE * LINE;
    return start + piece + (piece > room ? room : 0);
}

/* Returns where a piece lies in an inbox, and moves the position past it. */
static inline char *place(struct inbox *inbox, struct position *at, size_t piece) {
    struct slot *slot = &inbox->slots[at->pieces++ % SLOTS];
    if (piece <= INLINE_BYTES)
        return slot->data;
    at->ring = ring_end(at->ring, piece);
    return inbox->ring + (at->ring - (piece + LINE - 1) / LINE * LINE) % RING_BYTES;
}

static inline int fits(const struct position *end, const struct position *freed) {
    return end->pieces - freed->pieces <= SLOTS && end->ring - freed->ring <= RING_BYTES;
}

/* Fills a piece of the ring for a message that will lap it. An ordinary store must first win each line
 * back from the reader's cache, which halves the rate between cores that share none. */
static void stream_into(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#ifdef __SSE2__
    for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i))
        _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, bytes - done);
}

static inline void push(struct shm_link *link) {
    struct inbox *peer = link->peer;
    struct lt_region rest = lt_rest(&link->out, link->base.sent);
    struct position end = link->written;
    size_t piece = piece_of(rest.bytes);
    char *to = place(peer, &end, piece);
    if (!fits(&end, &link->freed)) {
        link->freed.pieces = atomic_load_explicit(&peer->read_pieces, memory_order_acquire);
        link->freed.ring = atomic_load_explicit(&peer->read_ring, memory_order_acquire);
        if (!fits(&end, &link->freed))
            return;
    }
    if (piece == PIECE_BYTES && link->out.offset + rest.bytes > RING_BYTES)
        stream_into(to, rest.base, piece);
    else
        memcpy(to, rest.base, piece);
    atomic_store_explicit(&peer->slots[link->written.pieces % SLOTS].number, end.pieces,
                          memory_order_release);
    link->written = end;
    link->base.moved++;
    lt_advance(&link->out, &link->base.sent, piece);
}

static inline void pull(struct shm_link *link) {
    struct inbox *own = link->own.inbox;
    struct slot *slot = &own->slots[link->read.pieces % SLOTS];
    if (atomic_load_explicit(&slot->number, memory_order_acquire) != link->read.pieces + 1)
        return;
    struct lt_region rest = lt_rest(&link->in, link->base.received);
    size_t piece = piece_of(rest.bytes);
    memcpy(rest.base, place(own, &link->read, piece), piece);
    atomic_store_explicit(&own->read_ring, link->read.ring, memory_order_release);
    atomic_store_explicit(&own->read_pieces, link->read.pieces, memory_order_release);
    link->base.moved++;
    lt_advance(&link->in, &link->base.received, piece);
    link->base.partial = link->in.offset;
}

static int shm_poll(struct lt_link *base) {
    struct shm_link *link = (struct shm_link *)base;
    if (base->sent < link->out.posted)
        push(link);
    if (base->received < link->in.posted)
        pull(link);
    return LT_OK;
}

static int shm_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct shm_link *link = (struct shm_link *)base;
    lt_enqueue(&link->out, buffer, bytes);
    push(link);
    return LT_OK;
}

static int shm_receive(struct lt_link *base, void *buffer, size_t bytes) {
    lt_enqueue(&((struct shm_link *)base)->in, buffer, bytes);
    return LT_OK;
}

/* Maps an inbox with its pages in place, so that none is faulted in under the clock. */
static struct inbox *map_inbox(int fd, size_t bytes) {
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static size_t peer_bytes(const struct shm_link *link) {
    return link->uses_ring ? sizeof(struct inbox) : offsetof(struct inbox, ring);
}

static void drop_inbox(struct own_inbox *own) {
    if (own->inbox) {
        munmap(own->inbox, sizeof *own->inbox);
        close(own->fd);
    }
    own->inbox = NULL;
}

static int make_inbox(struct lt_endpoint *endpoint, struct own_inbox *own) {
    if ((own->fd = memfd_create("linktest", MFD_CLOEXEC)) < 0)
        return lt_fail(endpoint, "memfd_create: %s", strerror(errno));
    if (ftruncate(own->fd, sizeof(struct inbox)) == 0 &&
        (own->inbox = map_inbox(own->fd, sizeof(struct inbox))) &&
        getrandom(&own->inbox->cookie, sizeof own->inbox->cookie, 0) > 0)
        return LT_OK;
    lt_fail(endpoint, "making shared memory: %s", strerror(errno));
    if (!own->inbox)
        close(own->fd);
    drop_inbox(own);
    return LT_ERROR;
}

static int shm_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct shm_endpoint *endpoint = (struct shm_endpoint *)base;
    if (!endpoint->spare.inbox && make_inbox(base, &endpoint->spare))
        return LT_ERROR;
    struct shm_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    link->base = (struct lt_link){.endpoint = base, .window = LT_MAX_WINDOW};
    link->uses_ring = meeting->largest > INLINE_BYTES;
    link->own = endpoint->spare;
    endpoint->spare.inbox = NULL;
    struct inbox *own = link->own.inbox;
    own->read_pieces = own->read_ring = 0;
    memset(own->slots, 0, sizeof own->slots);
    struct blob offered = {.pid = getpid(), .fd = link->own.fd, .cookie = own->cookie};
    memcpy(blob, &offered, *bytes = sizeof offered);
    *made = &link->base;
    return LT_OK;
}

static int shm_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct shm_link *link = (struct shm_link *)base;
    struct blob peer;
    struct stat status;
    char path[64];
    if (bytes != sizeof peer)
        return lt_fail(base->endpoint, "the peer's address has %zu bytes, not %zu", bytes, sizeof peer);
    memcpy(&peer, blob, sizeof peer);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", peer.pid, peer.fd);
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return lt_fail(base->endpoint, "opening the peer's memory, %s: %s", path, strerror(errno));
    if (fstat(fd, &status) == 0 && status.st_size == sizeof(struct inbox))
        link->peer = map_inbox(fd, peer_bytes(link));
    close(fd);
    if (!link->peer || link->peer->cookie != peer.cookie)
        return lt_fail(base->endpoint, "%s is not the peer's memory; is it in another container?", path);
    return LT_OK;
}

static void shm_disconnect(struct lt_link *base, int clean) {
    struct shm_link *link = (struct shm_link *)base;
    if (link->peer)
        munmap(link->peer, peer_bytes(link));
    struct own_inbox *spare = &((struct shm_endpoint *)base->endpoint)->spare;
    if (clean && !spare->inbox) /* else a frozen peer may wake up and write on */
        *spare = link->own;
    else
        drop_inbox(&link->own);
    free(link);
}

static const struct lt_ops ops = {.offer = shm_offer,
                                  .connect = shm_connect,
                                  .send = shm_send,
                                  .receive = shm_receive,
                                  .poll = shm_poll,
                                  .disconnect = shm_disconnect};

struct lt_endpoint *lt_shm_new(void) {
    struct shm_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint)
        endpoint->base = (struct lt_endpoint){.ops = &ops, .eager = 1};
    return (struct lt_endpoint *)endpoint;
}

void lt_shm_close(struct lt_endpoint *base) {
    drop_inbox(&((struct shm_endpoint *)base)->spare);
    free(base);
}

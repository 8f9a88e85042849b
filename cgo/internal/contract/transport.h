/*
 * The contract between the timed loops and a transport.
 *
 * A rank opens one endpoint per transport and keeps it for the run. For each
 * partner it makes a link: both sides call offer, swap the blobs over the control
 * network, and call connect. An endpoint has as many links at a time as its
 * transport's Links allows, to one peer or to several. Those are all offered before the first
 * is connected, and once one is disconnected the others see nothing but disconnect.
 *
 * Every call comes from the main thread, unless the transport allows any. Then different
 * threads may send, receive and poll on different links at the same time. No call may
 * block on the peer: the loop owns the clock, the deadlines and the yielding. A call that
 * fails describes why with lt_fail and returns LT_ERROR. After that, or after the loop
 * gives up, the link sees only disconnect, and the endpoint must stay usable.
 * An endpoint that says it is tainted may be given another data region before its next link.
 */
#ifndef LINKTEST_TRANSPORT_H
#define LINKTEST_TRANSPORT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { LT_OK = 0, LT_AGAIN = 1, LT_ERROR = -1 };
enum { LT_MAX_LINKS_TO_PEER = 64 };
enum { LT_BLOB_BYTES = 4096, LT_ERROR_BYTES = 512, LT_MAX_WINDOW = 128 };

struct lt_region {
    char *base;
    size_t bytes;
};

struct lt_endpoint;

/* What routers hash of the packets that this side sends. The peer's packets have the addresses
 * swapped. In TCP their ports are swapped too; in UDP, as in RoCE, they have the same ports. */
struct lt_flow {
    int protocol;                        /* IPPROTO_TCP or IPPROTO_UDP; 0 if the transport cannot say */
    int labelled;                        /* it follows from the meeting's label, so it can be repeated */
    int listens;                         /* in TCP, this side accepts the connection */
    uint8_t source[16], destination[16]; /* IPv6, or IPv4 mapped into it as in a GID */
    uint16_t source_port, destination_port;
};

/* Data packets that this side has sent on a link, and how many of them replaced a lost one. */
struct lt_packets {
    uint64_t sent, resent;
};

/* A transport embeds this at the start of its own link structure, zeroed. */
struct lt_link {
    struct lt_endpoint *endpoint;
    uint64_t sent;     /* sends whose buffer may be used again; they complete in order */
    uint64_t received; /* receives whose data are in place; they complete in order */
    uint64_t moved;    /* rises whenever part of a message moves, where the transport can tell */
    size_t partial;    /* bytes of the oldest outstanding receive that are in place; likewise */
    unsigned window;   /* sends, and receives, that may be outstanding: 2 to LT_MAX_WINDOW */
    int unanswered;    /* a call failed because the peer's host acknowledged nothing */

    struct lt_flow flow; /* optional; filled in by the first call of connect, even if that fails */
};

/* Who meets whom. Both sides see the same id, and no two meetings of a pair share one. */
struct lt_meeting {
    uint64_t id;
    int peer;
    int leader;     /* true on exactly one side */
    size_t largest; /* no message on this link is larger */

    /* Two ranks that meet under the same label take the same path through a fabric that routes
     * by hash, whichever leads. It is 0 if any path will do. See lt_path_bits. */
    uint32_t label;

    /* If not 0, the path is suspected of being dead, and a transport may give up
     * once the peer's host has acknowledged nothing for so many milliseconds. */
    unsigned patience_ms;
};

enum lt_collective {
    LT_ALL_TO_ALL, /* of `bytes` for each partner */
    LT_ALL_REDUCE, /* a sum of 32-bit integers */
};

struct lt_ops {
    /* Makes a link and writes up to LT_BLOB_BYTES that the peer needs in order to reach it. */
    int (*offer)(struct lt_endpoint *, const struct lt_meeting *, struct lt_link **, void *blob,
                 size_t *bytes);

    /* Takes the peer's blob. It is called again for as long as it returns LT_AGAIN. The peer may
     * still be connecting when it returns LT_OK. Unless the endpoint is eager, nothing is
     * sent until both sides have connected. */
    int (*connect)(struct lt_link *, const void *blob, size_t bytes);

    /* Start one message. Sends match receives in order and have the same size, which may be 0.
     * A send may start before its receive, and either may complete at once. The buffer lies in one
     * of the endpoint's two regions and has room for one byte at least. Several outstanding messages
     * may share it. What the data region holds for sending never changes. */
    int (*send)(struct lt_link *, const void *buffer, size_t bytes);
    int (*receive)(struct lt_link *, void *buffer, size_t bytes);

    /* Makes progress once, and updates the link's counters. */
    int (*poll)(struct lt_link *);

    /* Frees the link, promptly whatever the peer does. If clean, both sides have completed all
     * their messages. If not, no late message may reach the buffers or a later link. */
    void (*disconnect)(struct lt_link *, int clean);

    /* Optional: starts to fetch what lies so far into the peer's data region, without the peer's help.
     * It counts as a send. */
    int (*read)(struct lt_link *, void *buffer, size_t offset, size_t bytes);

    /* Optional: an operation of the library's own, which every rank calls. It may block. */
    int (*collective)(struct lt_endpoint *, enum lt_collective, const void *from, void *to, size_t bytes);

    /* Optional: called every few milliseconds while the rank waits for its partner's word on the
     * control network, for a library that delivers only while both sides call it. */
    void (*idle)(struct lt_endpoint *);

    /* Optional: counts since the link was made. It is called between cells, also after a failure. */
    struct lt_packets (*packets)(struct lt_link *);
};

/* A transport embeds this at the start of its own endpoint structure. */
struct lt_endpoint {
    const struct lt_ops *ops;
    struct lt_region data;  /* all message buffers; on the GPU if the run asked for that */
    struct lt_region token; /* host memory for the loop's own small messages */
    int own_rank;
    int bundles;  /* it will hold several links at once at some time */
    int eager;    /* a message may be sent before the peer has connected, which saves a wait */
    int abandons; /* a link that is disconnected with messages under way leaves nothing behind */
    int tainted;  /* the library may yet write the rest of a failed link's message into the data region */
    char error[LT_ERROR_BYTES];
};

/* Returns the bits from which a transport makes its ports or its flow label. Both sides get the
 * same. All pairs of a step share a label, so the ranks are mixed in, by SplitMix64's finalizer. */
static inline uint64_t lt_path_bits(const struct lt_endpoint *endpoint, const struct lt_meeting *meeting) {
    uint64_t low = endpoint->own_rank < meeting->peer ? endpoint->own_rank : meeting->peer;
    uint64_t high = endpoint->own_rank < meeting->peer ? meeting->peer : endpoint->own_rank;
    uint64_t bits = (low << 32 | high) * 0x9e3779b97f4a7c15 + meeting->label;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Records why a call failed, and returns LT_ERROR. */
__attribute__((format(printf, 2, 3), cold, unused)) static int lt_fail(struct lt_endpoint *endpoint,
                                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(endpoint->error, sizeof endpoint->error, format, arguments);
    va_end(arguments);
    return LT_ERROR;
}

#endif

#ifndef LINKTEST_TCP_LINK_H
#define LINKTEST_TCP_LINK_H

#include "queue.h"
#include "tcp.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
    CANDIDATES = 4,        /* accepted connections that have not shown the cookie yet */
    LEND_BYTES = 64 << 10, /* from which a message's pages are lent to the kernel, not copied */
};

/* What a side tells its peer. */
struct blob {
    struct in6_addr address; /* IPv6, or IPv4 mapped into it */
    uint16_t port;
    uint16_t labelled; /* it is the port that the label asks for */
    char cookie[16];
};

struct tcp_endpoint {
    struct lt_endpoint base;
    struct lt_tcp_place place;
    char interface[IF_NAMESIZE];
};

struct tcp_link {
    struct lt_link base;
    int socket, listener;
    int pipe[2]; /* through which pages reach the socket; -1 without one */
    size_t lent; /* bytes in it */
    int candidates[CANDIDATES];
    unsigned accepted, idle;
    int unacknowledged;
    unsigned patience_ms;
    unsigned dials;     /* so far */
    int64_t dialled_ms; /* when the last began */
    struct blob own;
    struct lt_queue out, in;
};

int lt_tcp_offer(struct lt_endpoint *, const struct lt_meeting *, struct lt_link **, void *, size_t *);
int lt_tcp_connect(struct lt_link *, const void *blob, size_t bytes);
void lt_tcp_disconnect(struct lt_link *, int clean);
void lt_tcp_drop_pipe(struct tcp_link *);

#endif

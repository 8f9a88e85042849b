/* One non-blocking TCP connection per link. The label chooses both ports, and which side listens.
 * The other side dials, and proves itself with the cookie from the listener's blob. */
#define _GNU_SOURCE
#include "link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#ifndef SO_TXREHASH
#define SO_TXREHASH 74 /* Linux 5.18 */
#endif

enum {
    PIPE_BYTES = 256 << 10, /* an ordinary user may have 256 pipes of this size */
    DIALS = 4,              /* within a meeting's patience; the kernel would wait a second after the first */
    V4_OFFSET = 12,         /* of an IPv4 address that is mapped into IPv6 */
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* A link-local address is taken to lie on the endpoint's interface. */
static union address socket_address(const struct tcp_endpoint *endpoint, const struct blob *side) {
    union address a = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(side->port)}};
    if (IN6_IS_ADDR_V4MAPPED(&side->address)) {
        a.v4.sin_family = AF_INET;
        memcpy(&a.v4.sin_addr, side->address.s6_addr + V4_OFFSET, sizeof a.v4.sin_addr);
    } else {
        a.v6.sin6_addr = side->address;
        a.v6.sin6_scope_id = endpoint->place.interface;
    }
    return a;
}

static const char *show(const struct blob *side, char text[INET6_ADDRSTRLEN]) {
    if (IN6_IS_ADDR_V4MAPPED(&side->address))
        return inet_ntop(AF_INET, side->address.s6_addr + V4_OFFSET, text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, &side->address, text, INET6_ADDRSTRLEN);
}

static struct tcp_endpoint *endpoint_of(const struct tcp_link *link) {
    return (struct tcp_endpoint *)link->base.endpoint;
}

static void drop(int *fd) {
    int error = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = error;
}

/* Returns a socket on the link's own address and port, or -1. Accepted sockets inherit its options. */
static int open_socket(const struct tcp_link *link) {
    const int on = 1, off = 0;
    /* Both sides have all their data before either closes, so a reset loses nothing,
     * and a million links leave no sockets in TIME_WAIT. */
    const struct linger reset = {.l_onoff = 1};
    union address own = socket_address(endpoint_of(link), &link->own);
    int fd = socket(own.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    /* The kernel's own random hash, which it changes when a connection struggles, must not move the path. */
    setsockopt(fd, SOL_SOCKET, SO_TXREHASH, &off, sizeof off);
    if (own.any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_AUTOFLOWLABEL, &off, sizeof off);
    if (link->patience_ms)
        setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &link->patience_ms, sizeof link->patience_ms);
    if (bind(fd, &own.any, sizeof own))
        drop(&fd);
    return fd;
}

static int bind_failed(struct tcp_link *link) {
    const struct lt_tcp_place *place = &endpoint_of(link)->place;
    char text[INET6_ADDRSTRLEN];
    if (errno == EADDRINUSE)
        return lt_fail(link->base.endpoint, "ports %u to %u of %s are all in use; widen --port-range",
                       place->first_port, place->first_port + place->ports - 1, show(&link->own, text));
    return lt_fail(link->base.endpoint, "bind to %s: %s", show(&link->own, text), strerror(errno));
}

/* Returns a socket on the rank's port of that number or, if another program has it, on a later one. */
static int take_port(struct tcp_link *link, uint32_t number) {
    const struct lt_tcp_place *place = &endpoint_of(link)->place;
    memcpy(&link->own.address, place->address, sizeof link->own.address);
    for (unsigned tried = 0; tried < place->ports; tried++) {
        link->own.port = place->first_port + (number % place->ports + tried) % place->ports;
        link->own.labelled = tried == 0;
        int fd = open_socket(link);
        if (fd >= 0)
            return fd;
        if (errno != EADDRINUSE)
            break;
    }
    return bind_failed(link);
}

static void stop_listening(struct tcp_link *link) {
    drop(&link->listener);
    for (int i = 0; i < CANDIDATES; i++)
        drop(&link->candidates[i]);
}

void lt_tcp_drop_pipe(struct tcp_link *link) {
    drop(&link->pipe[0]);
    drop(&link->pipe[1]);
}

void lt_tcp_disconnect(struct lt_link *base, int clean) {
    struct tcp_link *link = (struct tcp_link *)base;
    stop_listening(link);
    drop(&link->socket);
    lt_tcp_drop_pipe(link);
    free(link);
}

/* Every rank listens to about half of its partners, so that a filter shows whatever the host's rank. */
static int open_side(struct tcp_link *link, const struct lt_meeting *meeting) {
    const struct lt_endpoint *endpoint = link->base.endpoint;
    int lower = endpoint->own_rank < meeting->peer;
    int lower_listens = (endpoint->own_rank ^ meeting->peer ^ meeting->label) & 1;
    uint64_t bits = lt_path_bits(endpoint, meeting);
    int fd = take_port(link, lower ? bits : bits >> 32);
    if (fd < 0)
        return LT_ERROR;
    link->own.labelled &= meeting->label != 0;
    if (lower != lower_listens) {
        link->socket = fd;
        return LT_OK;
    }
    link->listener = fd;
    if (listen(fd, 64) || getrandom(link->own.cookie, sizeof link->own.cookie, 0) < 0)
        return lt_fail(link->base.endpoint, "listen: %s", strerror(errno));
    return LT_OK;
}

int lt_tcp_offer(struct lt_endpoint *endpoint, const struct lt_meeting *meeting, struct lt_link **made,
                 void *blob, size_t *bytes) {
    struct tcp_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(endpoint, "out of memory");
    link->base = (struct lt_link){.endpoint = endpoint, .window = LT_MAX_WINDOW};
    link->patience_ms = meeting->patience_ms;
    link->socket = link->listener = link->pipe[0] = link->pipe[1] = -1;
    if (meeting->largest >= LEND_BYTES && pipe2(link->pipe, O_NONBLOCK | O_CLOEXEC) == 0 &&
        fcntl(link->pipe[0], F_SETPIPE_SZ, PIPE_BYTES) < 0)
        lt_tcp_drop_pipe(link);
    memset(link->candidates, -1, sizeof link->candidates);
    if (open_side(link, meeting)) {
        lt_tcp_disconnect(&link->base, 0);
        return LT_ERROR;
    }
    memcpy(blob, &link->own, *bytes = sizeof link->own);
    *made = &link->base;
    return LT_OK;
}

/* An address alone does not choose the way out where several interfaces lead to the peer.
 * Kernels before 5.7 let only root say more, and then routing decides. */
static void keep_to_interface(struct tcp_link *link, const struct blob *peer) {
    const struct tcp_endpoint *endpoint = endpoint_of(link);
    if (endpoint->place.bind_interface && !IN6_ARE_ADDR_EQUAL(&link->own.address, &peer->address))
        setsockopt(link->socket, SOL_SOCKET, SO_BINDTODEVICE, endpoint->interface, IF_NAMESIZE);
}

static int accept_peer(struct tcp_link *link, const struct blob *peer) {
    int fd = accept4(link->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        int *oldest = &link->candidates[link->accepted++ % CANDIDATES];
        drop(oldest);
        *oldest = fd;
    }
    for (int *candidate = link->candidates; candidate < link->candidates + CANDIDATES; candidate++) {
        char cookie[sizeof link->own.cookie];
        ssize_t n = *candidate < 0 ? 0 : recv(*candidate, cookie, sizeof cookie, 0);
        if (n == sizeof cookie && memcmp(cookie, link->own.cookie, sizeof cookie) == 0) {
            link->socket = *candidate;
            *candidate = -1;
            stop_listening(link);
            keep_to_interface(link, peer);
            return LT_OK;
        }
        if (n >= 0 || errno != EAGAIN)
            drop(candidate);
    }
    return LT_AGAIN;
}

static int64_t now_ms(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000) + t.tv_nsec / 1000000;
}

static const char *likely_cause(int error) {
    switch (error) {
    case ECONNREFUSED:
        return "; a firewall rejects it, or another host has that address";
    case EHOSTUNREACH:
        return "; that host's port is down, or a firewall rejects it";
    case ENETUNREACH:
        return "; check the netmask and the routes of this host";
    case EACCES:
    case EPERM:
        return "; a firewall forbids it";
    case ETIMEDOUT:
        return "; a firewall drops it, or the path is dead";
    default:
        return "";
    }
}

static int dial_failed(struct tcp_link *link, const struct blob *peer, int error) {
    char text[INET6_ADDRSTRLEN];
    return lt_fail(link->base.endpoint, "connect to %s port %u: %s%s", show(peer, text), peer->port,
                   strerror(error), likely_cause(error));
}

static int dial(struct tcp_link *link, const struct blob *peer) {
    union address address = socket_address(endpoint_of(link), peer);
    link->dials++;
    link->dialled_ms = now_ms();
    keep_to_interface(link, peer);
    if (connect(link->socket, &address.any, sizeof address) && errno != EINPROGRESS)
        return dial_failed(link, peer, errno);
    return LT_OK;
}

static int redial(struct tcp_link *link, const struct blob *peer) {
    if (link->dials == DIALS)
        return dial_failed(link, peer, ETIMEDOUT);
    drop(&link->socket);
    link->socket = open_socket(link);
    if (link->socket < 0)
        return bind_failed(link);
    return dial(link, peer) ? LT_ERROR : LT_AGAIN;
}

static int dial_peer(struct tcp_link *link, const struct blob *peer) {
    if (!link->dials && dial(link, peer))
        return LT_ERROR;
    /* The clock is read first, so that a process that was held up still sees a connection that was made. */
    unsigned wait_ms = link->patience_ms >> (DIALS + 1 - link->dials); /* each is twice the one before */
    int overdue = link->patience_ms && now_ms() - link->dialled_ms > wait_ms;
    if (send(link->socket, peer->cookie, sizeof peer->cookie, MSG_NOSIGNAL) >= 0)
        return LT_OK;
    if (errno != EAGAIN)
        return dial_failed(link, peer, errno);
    return overdue ? redial(link, peer) : LT_AGAIN;
}

int lt_tcp_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct tcp_link *link = (struct tcp_link *)base;
    struct blob peer;
    if (bytes != sizeof peer)
        return lt_fail(base->endpoint, "the peer's address has %zu bytes, not %zu", bytes, sizeof peer);
    memcpy(&peer, blob, sizeof peer);
    base->flow = (struct lt_flow){.protocol = IPPROTO_TCP,
                                  .labelled = link->own.labelled && peer.labelled,
                                  .source_port = link->own.port,
                                  .destination_port = peer.port};
    memcpy(base->flow.source, &link->own.address, sizeof base->flow.source);
    memcpy(base->flow.destination, &peer.address, sizeof base->flow.destination);
    base->flow.listens = link->listener >= 0;
    return base->flow.listens ? accept_peer(link, &peer) : dial_peer(link, &peer);
}

int lt_tcp_bind(struct lt_endpoint *base, const struct lt_tcp_place *place) {
    struct tcp_endpoint *endpoint = (struct tcp_endpoint *)base;
    endpoint->place = *place;
    if_indextoname(place->interface, endpoint->interface);
    struct tcp_link trial = {.base.endpoint = base};
    int fd = take_port(&trial, 0);
    return fd < 0 ? LT_ERROR : close(fd);
}

/* One non-blocking TCP connection per link. The leader listens; the other side
 * connects and proves itself with the cookie from the leader's blob. */
#define _GNU_SOURCE
#include "tcp.h"
#include "queue.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    CANDIDATES = 4,         /* accepted connections that have not shown the cookie yet */
    DRAIN_PERIOD = 256,     /* idle polls between two looks at the send queue */
    LEND_BYTES = 64 << 10,  /* from which a message's pages are lent to the kernel, not copied */
    PIPE_BYTES = 256 << 10, /* an ordinary user may have 256 pipes of this size */
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct blob {
    union address address;
    char cookie[16];
};

struct tcp_endpoint {
    struct lt_endpoint base;
    union address address;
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
    struct blob own;
    struct lt_queue out, in;
};

static socklen_t length(const union address *a) {
    return a->any.sa_family == AF_INET ? sizeof a->v4 : sizeof a->v6;
}

static const char *show(const union address *a, char text[INET6_ADDRSTRLEN]) {
    const void *ip = a->any.sa_family == AF_INET ? (const void *)&a->v4.sin_addr : &a->v6.sin6_addr;
    return inet_ntop(a->any.sa_family, ip, text, INET6_ADDRSTRLEN);
}

static int on_same_host(const union address *a, const union address *b) {
    return a->any.sa_family == AF_INET ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
                                       : IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

/* Returns a socket on the endpoint's address. Accepted sockets inherit its options. */
static int open_socket(struct tcp_endpoint *endpoint, int connecting) {
    const int on = 1;
    /* Both sides have all their data before either closes, so a reset loses nothing,
     * and a million links leave no sockets in TIME_WAIT. */
    const struct linger reset = {.l_onoff = 1};
    int fd = socket(endpoint->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return lt_fail(&endpoint->base, "socket: %s", strerror(errno));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (connecting)
        setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    if (bind(fd, &endpoint->address.any, length(&endpoint->address)) == 0)
        return fd;
    char text[INET6_ADDRSTRLEN];
    lt_fail(&endpoint->base, "bind to %s: %s", show(&endpoint->address, text), strerror(errno));
    close(fd);
    return LT_ERROR;
}

static void drop(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void stop_listening(struct tcp_link *link) {
    drop(&link->listener);
    for (int i = 0; i < CANDIDATES; i++)
        drop(&link->candidates[i]);
}

static void drop_pipe(struct tcp_link *link) {
    drop(&link->pipe[0]);
    drop(&link->pipe[1]);
}

static void tcp_disconnect(struct lt_link *base, int clean) {
    (void)clean;
    struct tcp_link *link = (struct tcp_link *)base;
    stop_listening(link);
    drop(&link->socket);
    drop_pipe(link);
    free(link);
}

static int start_listening(struct tcp_endpoint *endpoint, struct tcp_link *link) {
    socklen_t size = sizeof link->own.address;
    if ((link->listener = open_socket(endpoint, 0)) < 0)
        return LT_ERROR;
    if (listen(link->listener, 64) || getsockname(link->listener, &link->own.address.any, &size) ||
        getrandom(link->own.cookie, sizeof link->own.cookie, 0) < 0)
        return lt_fail(&endpoint->base, "listen: %s", strerror(errno));
    return LT_OK;
}

static int tcp_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct tcp_endpoint *endpoint = (struct tcp_endpoint *)base;
    struct tcp_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    link->base = (struct lt_link){.endpoint = base, .window = LT_MAX_WINDOW};
    link->own.address = endpoint->address;
    link->socket = link->listener = link->pipe[0] = link->pipe[1] = -1;
    if (meeting->largest >= LEND_BYTES && pipe2(link->pipe, O_NONBLOCK | O_CLOEXEC) == 0 &&
        fcntl(link->pipe[0], F_SETPIPE_SZ, PIPE_BYTES) < 0)
        drop_pipe(link);
    memset(link->candidates, -1, sizeof link->candidates);
    if (meeting->leader && start_listening(endpoint, link)) {
        tcp_disconnect(&link->base, 0);
        return LT_ERROR;
    }
    memcpy(blob, &link->own, *bytes = sizeof link->own);
    *made = &link->base;
    return LT_OK;
}

/* An address alone does not choose the way out where two interfaces share a subnet.
 * Kernels before 5.7 let only root say more, and then routing decides. */
static void keep_to_interface(struct tcp_link *link, const union address *peer) {
    const struct tcp_endpoint *endpoint = (struct tcp_endpoint *)link->base.endpoint;
    if (!on_same_host(&endpoint->address, peer))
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
            keep_to_interface(link, &peer->address);
            return LT_OK;
        }
        if (n >= 0 || errno != EAGAIN)
            drop(candidate);
    }
    return LT_AGAIN;
}

static int dial_peer(struct tcp_link *link, const struct blob *peer) {
    int refused = 0;
    if (link->socket < 0) {
        if ((link->socket = open_socket((struct tcp_endpoint *)link->base.endpoint, 1)) < 0)
            return LT_ERROR;
        keep_to_interface(link, &peer->address);
        refused = connect(link->socket, &peer->address.any, length(&peer->address)) && errno != EINPROGRESS;
    }
    if (!refused && send(link->socket, peer->cookie, sizeof peer->cookie, MSG_NOSIGNAL) >= 0)
        return LT_OK;
    if (!refused && errno == EAGAIN)
        return LT_AGAIN;
    char text[INET6_ADDRSTRLEN];
    return lt_fail(link->base.endpoint, "connect to %s: %s", show(&peer->address, text), strerror(errno));
}

static int tcp_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct tcp_link *link = (struct tcp_link *)base;
    struct blob peer;
    if (bytes != sizeof peer)
        return lt_fail(base->endpoint, "the peer's address has %zu bytes, not %zu", bytes, sizeof peer);
    memcpy(&peer, blob, sizeof peer);
    return link->listener >= 0 ? accept_peer(link, &peer) : dial_peer(link, &peer);
}

/* Hands the socket what it will take. A large message goes without a copy, which leaves the
 * core free to keep a fast link busy; that is safe because send buffers never change.
 *
 * Plain system calls are made directly: the C library's wrappers are cancellation
 * points, which cost two atomic operations each in a process with threads. */
static long transmit(struct tcp_link *link, struct lt_region rest) {
    if (!link->lent && rest.bytes >= LEND_BYTES && link->pipe[1] >= 0) {
        ssize_t n = vmsplice(link->pipe[1], &(struct iovec){rest.base, rest.bytes}, 1, SPLICE_F_NONBLOCK);
        if (n < 0) /* some containers forbid the call */
            drop_pipe(link);
        link->lent = n < 0 ? 0 : (size_t)n;
    }
    if (!link->lent)
        return syscall(SYS_sendto, link->socket, rest.base, rest.bytes, MSG_NOSIGNAL, NULL, 0);
    unsigned more = link->lent < rest.bytes ? SPLICE_F_MORE : 0;
    ssize_t n = splice(link->pipe[0], NULL, link->socket, NULL, link->lent, SPLICE_F_NONBLOCK | more);
    link->lent -= n < 0 ? 0 : (size_t)n;
    return n;
}

static int push(struct tcp_link *link) {
    long n = transmit(link, lt_rest(&link->out, link->base.sent));
    if (n < 0)
        return errno == EAGAIN ? LT_OK : lt_fail(link->base.endpoint, "send: %s", strerror(errno));
    link->base.moved++;
    lt_advance(&link->out, &link->base.sent, (size_t)n);
    return LT_OK;
}

static int pull(struct tcp_link *link) {
    struct lt_region rest = lt_rest(&link->in, link->base.received);
    long n = syscall(SYS_recvfrom, link->socket, rest.base, rest.bytes, 0, NULL, NULL);
    if (n == 0)
        return lt_fail(link->base.endpoint, "the peer closed the connection");
    if (n < 0)
        return errno == EAGAIN ? LT_OK : lt_fail(link->base.endpoint, "receive: %s", strerror(errno));
    link->base.moved++;
    lt_advance(&link->in, &link->base.received, (size_t)n);
    return LT_OK;
}

/* On a slow link the socket's buffer takes long to drain, which is progress too. */
static void watch_drain(struct tcp_link *link) {
    int queued = 0;
    if (ioctl(link->socket, SIOCOUTQ, &queued) == 0 && queued != link->unacknowledged)
        link->base.moved++;
    link->unacknowledged = queued;
}

static int tcp_poll(struct lt_link *base) {
    struct tcp_link *link = (struct tcp_link *)base;
    uint64_t before = base->moved;
    if (base->sent < link->out.posted && push(link))
        return LT_ERROR;
    if (base->received < link->in.posted && pull(link))
        return LT_ERROR;
    link->idle = base->moved == before ? link->idle + 1 : 0;
    if (link->idle % DRAIN_PERIOD == DRAIN_PERIOD - 1)
        watch_drain(link);
    return LT_OK;
}

/* A stream cannot carry an empty message, so one byte stands for it. */
static int tcp_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct tcp_link *link = (struct tcp_link *)base;
    lt_enqueue(&link->out, buffer, bytes ? bytes : 1);
    return push(link);
}

static int tcp_receive(struct lt_link *base, void *buffer, size_t bytes) {
    lt_enqueue(&((struct tcp_link *)base)->in, buffer, bytes ? bytes : 1);
    return LT_OK;
}

static const struct lt_ops ops = {.offer = tcp_offer,
                                  .connect = tcp_connect,
                                  .send = tcp_send,
                                  .receive = tcp_receive,
                                  .poll = tcp_poll,
                                  .disconnect = tcp_disconnect};

struct lt_endpoint *lt_tcp_new(void) {
    struct tcp_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint)
        endpoint->base = (struct lt_endpoint){.ops = &ops, .eager = 1};
    return (struct lt_endpoint *)endpoint;
}

int lt_tcp_bind(struct lt_endpoint *base, const void *address, size_t bytes, const char *interface) {
    struct tcp_endpoint *endpoint = (struct tcp_endpoint *)base;
    union address *own = &endpoint->address;
    own->any.sa_family = bytes == sizeof own->v4.sin_addr ? AF_INET : AF_INET6;
    memcpy(own->any.sa_family == AF_INET ? (void *)&own->v4.sin_addr : &own->v6.sin6_addr, address, bytes);
    snprintf(endpoint->interface, sizeof endpoint->interface, "%s", interface);
    int fd = open_socket(endpoint, 1);
    return fd < 0 ? LT_ERROR : close(fd);
}

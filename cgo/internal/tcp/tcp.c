/* Moves messages over a link's socket. */
#define _GNU_SOURCE
#include "tcp.h"
#include "link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DRAIN_PERIOD = 256 }; /* idle polls between two looks at the send queue */

/* Links of one endpoint may fail on several threads at once. A call of NULL stands for the end of the data.
 */
static int fail(struct tcp_link *link, const char *call) {
    static pthread_mutex_t describing = PTHREAD_MUTEX_INITIALIZER;
    int error = errno;
    link->base.unanswered = call && error == ETIMEDOUT;
    pthread_mutex_lock(&describing);
    if (call)
        lt_fail(link->base.endpoint, "%s: %s", call, strerror(error));
    else
        lt_fail(link->base.endpoint, "the peer closed the connection");
    pthread_mutex_unlock(&describing);
    return LT_ERROR;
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
            lt_tcp_drop_pipe(link);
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
        return errno == EAGAIN ? LT_OK : fail(link, "send");
    link->base.moved++;
    lt_advance(&link->out, &link->base.sent, (size_t)n);
    return LT_OK;
}

static int pull(struct tcp_link *link) {
    struct lt_region rest = lt_rest(&link->in, link->base.received);
    long n = syscall(SYS_recvfrom, link->socket, rest.base, rest.bytes, 0, NULL, NULL);
    if (n == 0)
        return fail(link, NULL);
    if (n < 0)
        return errno == EAGAIN ? LT_OK : fail(link, "receive");
    link->base.moved++;
    lt_advance(&link->in, &link->base.received, (size_t)n);
    link->base.partial = link->in.offset;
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

/* A segment that the peer reported as a duplicate was resent needlessly, and is no sign of loss. */
static struct lt_packets tcp_packets(struct lt_link *base) {
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    getsockopt(((struct tcp_link *)base)->socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    uint32_t needless = info.tcpi_dsack_dups;
    uint32_t resent = info.tcpi_total_retrans > needless ? info.tcpi_total_retrans - needless : 0;
    return (struct lt_packets){.sent = info.tcpi_data_segs_out, .resent = resent};
}

static const struct lt_ops ops = {.offer = lt_tcp_offer,
                                  .connect = lt_tcp_connect,
                                  .send = tcp_send,
                                  .receive = tcp_receive,
                                  .poll = tcp_poll,
                                  .disconnect = lt_tcp_disconnect,
                                  .packets = tcp_packets};

struct lt_endpoint *lt_tcp_new(void) {
    struct tcp_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint)
        endpoint->base = (struct lt_endpoint){.ops = &ops, .eager = 1, .abandons = 1};
    return (struct lt_endpoint *)endpoint;
}

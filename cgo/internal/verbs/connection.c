/* A link is one reliable connection. Its queues go with it, and so does all that is late. */
#include "link.h"

#ifdef LT_HAVE_VERBS

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum {
    HOP_LIMIT = 64,
    /* A RoCE v2 packet's source port is the lowest one plus the flow label, if that has no more than 14 bits.
     * More would add no ports, and the probes could not tell the label from the port. */
    ROCE_PORT = 4791,
    LOWEST_SOURCE_PORT = 0xc000,
    FLOW_LABELS = (1 << 14) - 1,
    PACKET_NUMBERS = 1 << 24,
};

static int mtu_bytes(enum ibv_mtu mtu) {
    return 256 << (mtu - IBV_MTU_256);
}

void lt_verbs_disconnect(struct lt_link *base, int clean) {
    struct verbs_link *link = (struct verbs_link *)base;
    if (link->qp)
        endpoint_of(link)->api.ibv_destroy_qp(link->qp);
    if (link->cq)
        endpoint_of(link)->api.ibv_destroy_cq(link->cq);
    lt_verbs_return_pinned(link);
    free(link);
}

/* The port is asked for each link, since a subnet manager may give it a new address at any time. */
static int find_address(struct verbs_link *link) {
    struct verbs_endpoint *endpoint = endpoint_of(link);
    struct ibv_port_attr port = {0};
    int status = endpoint->api.ibv_query_port(endpoint->context, endpoint->settings.port, (void *)&port);
    if (status)
        return lt_fail(&endpoint->base, "ibv_query_port: %s", strerror(status));
    if (port.state != IBV_PORT_ACTIVE && port.state != IBV_PORT_ACTIVE_DEFER)
        return lt_fail(&endpoint->base, "the port %s:%d is no longer active", endpoint->context->device->name,
                       endpoint->settings.port);
    if (endpoint->settings.mtu > mtu_bytes(port.active_mtu))
        return lt_fail(&endpoint->base, "the port's MTU is %d, less than --mtu %d",
                       mtu_bytes(port.active_mtu), endpoint->settings.mtu);
    struct address *own = &link->address;
    own->data = (struct target){(uintptr_t)endpoint->base.data.base, endpoint->data->rkey};
    own->follows_label = endpoint->settings.follows_label;
    own->reads = endpoint->reads;
    own->lid = port.lid;
    own->mtu = port.active_mtu;
    while (endpoint->settings.mtu && mtu_bytes(own->mtu) > endpoint->settings.mtu)
        own->mtu--;
    own->largest = least(port.max_msg_sz, PIECE_BYTES);
    own->ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    own->needs_gid = own->ethernet || port.flags & IBV_QPF_GRH_REQUIRED;
    if (endpoint->api.ibv_query_gid(endpoint->context, endpoint->settings.port, endpoint->settings.gid_index,
                                    &own->gid))
        return lt_fail(&endpoint->base, "cannot read GID %d", endpoint->settings.gid_index);
    /* Queue pair numbers come round again; a random start keeps out the packets of an earlier peer. */
    if (getrandom(&own->first_packet, sizeof own->first_packet, 0) < 0)
        return lt_fail(&endpoint->base, "getrandom: %s", strerror(errno));
    own->first_packet %= PACKET_NUMBERS;
    return LT_OK;
}

static int make_queues(struct verbs_link *link) {
    struct verbs_endpoint *endpoint = endpoint_of(link);
    if (!(link->cq = endpoint->api.ibv_create_cq(endpoint->context, SEND_DEPTH + SLOTS, NULL, NULL, 0)))
        return lt_verbs_fail_locking(endpoint, "ibv_create_cq");
    /* Most adapters tell how much they take inline only by refusing more. hns grants less instead. */
    for (uint32_t bytes = endpoint->inline_bytes;; bytes /= 2) {
        struct ibv_qp_init_attr wanted = {.send_cq = link->cq,
                                          .recv_cq = link->cq,
                                          .qp_type = IBV_QPT_RC,
                                          .cap = {.max_send_wr = SEND_DEPTH,
                                                  .max_recv_wr = SLOTS,
                                                  .max_send_sge = 1,
                                                  .max_recv_sge = 1,
                                                  .max_inline_data = bytes}};
        if ((link->qp = endpoint->api.ibv_create_qp(endpoint->domain, &wanted))) {
            link->inline_bytes = endpoint->inline_bytes = least(bytes, wanted.cap.max_inline_data);
            link->address.queue_pair = link->qp->qp_num;
            return LT_OK;
        }
        if (!bytes)
            return lt_verbs_fail_locking(endpoint, "ibv_create_qp");
    }
}

static int change_state(struct verbs_link *link, struct ibv_qp_attr *to, int fields, const char *doing) {
    int status = endpoint_of(link)->api.ibv_modify_qp(link->qp, to, IBV_QP_STATE | fields);
    return status ? lt_fail(link->base.endpoint, "%s: ibv_modify_qp: %s", doing, strerror(status)) : LT_OK;
}

int lt_verbs_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                   void *blob, size_t *bytes) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    struct verbs_link *link = calloc(1, sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    link->base = (struct lt_link){.endpoint = base, .window = LT_MAX_WINDOW};
    link->flow_label = meeting->label ? 1 + lt_path_bits(base, meeting) % FLOW_LABELS : 0;
    link->ack_timeout = meeting->patience_ms ? LT_VERBS_SHORTEST_ACK : endpoint->settings.ack_timeout;
    link->credits = CREDITS;
    for (; link->empties < SLOTS; link->empties++)
        link->empty[link->empties] = link->empties;
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT,
                               .pkey_index = endpoint->settings.pkey_index,
                               .port_num = endpoint->settings.port,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ};
    if (find_address(link) || lt_verbs_take_pinned(link) || make_queues(link) ||
        change_state(link, &init, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, "taking the port") ||
        lt_verbs_post_slots(link)) {
        lt_verbs_disconnect(&link->base, 0);
        return LT_ERROR;
    }
    memcpy(blob, &link->address, *bytes = sizeof link->address);
    *made = &link->base;
    return LT_OK;
}

static const char *network_of(const struct address *address) {
    struct in6_addr ip;
    memcpy(&ip, &address->gid, sizeof ip);
    return !address->ethernet          ? "InfiniBand"
           : IN6_IS_ADDR_V4MAPPED(&ip) ? "RoCE over IPv4"
                                       : "RoCE over IPv6";
}

static void state_flow(struct verbs_link *link, const struct address *peer) {
    struct lt_flow *flow = &link->base.flow;
    *flow = (struct lt_flow){.protocol = IPPROTO_UDP,
                             .labelled = 1,
                             .source_port = LOWEST_SOURCE_PORT + link->flow_label,
                             .destination_port = ROCE_PORT};
    memcpy(flow->source, &link->address.gid, sizeof flow->source);
    memcpy(flow->destination, &peer->gid, sizeof flow->destination);
}

int lt_verbs_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct verbs_link *link = (struct verbs_link *)base;
    const struct verbs_endpoint *endpoint = endpoint_of(link);
    struct address own = link->address, peer;
    if (bytes != sizeof peer)
        return lt_fail(base->endpoint, "the peer's address has %zu bytes, not %zu", bytes, sizeof peer);
    memcpy(&peer, blob, sizeof peer);
    if (strcmp(network_of(&own), network_of(&peer)))
        return lt_fail(base->endpoint,
                       "this port is on %s and the peer's on %s; choose with --device or --interface",
                       network_of(&own), network_of(&peer));
    if (link->flow_label && own.follows_label && peer.follows_label)
        state_flow(link, &peer);
    link->piece_bytes = least(own.largest, peer.largest);
    link->peer_data = peer.data;

    struct ibv_qp_attr to = {.qp_state = IBV_QPS_RTR,
                             .path_mtu = least(own.mtu, peer.mtu),
                             .dest_qp_num = peer.queue_pair,
                             .rq_psn = peer.first_packet,
                             .max_dest_rd_atomic = least(own.reads, peer.reads),
                             .min_rnr_timer = 1,
                             .ah_attr = {.dlid = peer.lid,
                                         .sl = endpoint->settings.service_level,
                                         .port_num = endpoint->settings.port}};
    if (own.needs_gid || peer.needs_gid || own.gid.global.subnet_prefix != peer.gid.global.subnet_prefix) {
        to.ah_attr.is_global = 1;
        to.ah_attr.grh = (struct ibv_global_route){.dgid = peer.gid,
                                                   .sgid_index = endpoint->settings.gid_index,
                                                   .flow_label = own.ethernet ? link->flow_label : 0,
                                                   .hop_limit = HOP_LIMIT,
                                                   .traffic_class = endpoint->settings.traffic_class};
    }
    /* On RoCE the kernel looks for the peer's Ethernet address here, for a second at most. */
    if (change_state(link, &to,
                     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                     "finding a path to the peer"))
        return LT_ERROR;
    to = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS,
                              .sq_psn = own.first_packet,
                              .timeout = link->ack_timeout,
                              .retry_cnt = LT_VERBS_RETRIES,
                              .rnr_retry = LT_VERBS_RETRIES,
                              .max_rd_atomic = least(own.reads, peer.reads)};
    return change_state(link, &to,
                        IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                            IBV_QP_MAX_QP_RD_ATOMIC,
                        "getting ready to send");
}

#endif

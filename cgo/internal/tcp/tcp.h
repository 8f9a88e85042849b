#ifndef LINKTEST_TCP_H
#define LINKTEST_TCP_H

#include "transport.h"

/* Returns an endpoint to be released with free, or NULL without memory. */
struct lt_endpoint *lt_tcp_new(void);

/* Where an endpoint opens its sockets. */
struct lt_tcp_place {
    uint8_t address[16]; /* IPv6, or IPv4 mapped into it */
    unsigned interface;  /* the index of the one that has the address */
    int bind_interface;  /* tie connections to it */

    /* The rank has so many ports to itself, from the first on. */
    unsigned first_port, ports;
};

/* Fails if no socket can be opened there. */
int lt_tcp_bind(struct lt_endpoint *, const struct lt_tcp_place *);

#endif

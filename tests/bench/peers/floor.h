/* What the hardware and the kernel allow, in seconds. Each returns a negative number if it could not measure.
 */
#ifndef LINKTEST_FLOOR_H
#define LINKTEST_FLOOR_H

#include <stddef.h>

/* One core writes a cache line, and the other sees it. */
double floor_hand_off(int first, int second);

/* One core copies so many bytes. */
double floor_memcpy(size_t bytes);

/* One thread sends so many bytes over loopback TCP and receives them, with nobody to wake or wait for. */
double floor_system_calls(size_t bytes);

#endif

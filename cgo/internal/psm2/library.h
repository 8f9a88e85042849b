/* The library's header, if there is one. Its warnings must not fail the build, wherever it lies. */
#pragma GCC system_header

#if __has_include(<psm2_mq.h>)
#include <psm2_mq.h>
#endif

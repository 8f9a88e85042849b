/* The library's header, if there is one. Its warnings must not fail the build, wherever it lies. */
#pragma GCC system_header

#if __has_include(<portals4.h>)
#include <portals4.h>
#endif

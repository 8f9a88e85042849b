package host

// slack.c runs before main.

import "C"

// Package chaos breaks runs at random, and checks that each still ends as it should.
package chaos

//go:build !s390x

package huge

// Page is the size of a huge page. A smaller block gains nothing.
const Page = 2 << 20

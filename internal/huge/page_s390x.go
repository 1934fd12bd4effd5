package huge

// Page is the size of a huge page, which IBM Z calls a segment. A smaller block gains nothing.
const Page = 1 << 20

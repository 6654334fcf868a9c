// Package crashpoint lets this module's tests stop a process at each durable
// step. It is not part of the library's API.
//
// Only a binary built with the tag "crash" has crash points. In any other, At
// is empty and the compiler drops the calls.
package crashpoint

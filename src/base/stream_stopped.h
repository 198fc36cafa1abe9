#pragma once

namespace edgeinfer {

// What a wait for more bytes throws when it is told to stop. It is no Error, so that nothing reports it as one.
struct StreamStopped {};

}  // namespace edgeinfer

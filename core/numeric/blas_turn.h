#pragma once

namespace leadline {

// Held during each call into OpenBLAS. Version 0.3.21 has a fixed pool of 128 work buffers, and can
// crash when more threads than that are inside it.
class BlasTurn {
 public:
  BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;
  ~BlasTurn();
};

}  // namespace leadline

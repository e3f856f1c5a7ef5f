// A tiny image classifier with random weights: a convolution, two dense layers and a softmax.
#pragma once

#include "cache.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

namespace demo {

inline constexpr std::size_t image_side = 20;

struct Request {
  long id = 0;
  std::array<unsigned char, image_side * image_side> pixels{};
  const char* tenant = "";
  int augmentations = 1;          // an ambiguous image is convolved many times over
  bool needs_big_buffer = false;  // too big for the pool, so its memory comes fresh from the kernel
};

class Model {
 public:
  Model();

  // Returns the class. Any thread may call it.
  std::size_t infer(const Request& request);

  // Stands for a reload from disk: it holds the weights' lock for milliseconds.
  void reload_weights();
  void save_cache() const { cache_->save(); }

 private:
  std::unique_ptr<Cache> cache_ = std::make_unique<Cache>();
  std::mutex weights_mutex_;
  std::vector<float> kernel_;
  std::vector<float> hidden_weights_;
  std::vector<float> output_weights_;
};

}  // namespace demo

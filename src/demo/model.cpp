#include "model.hpp"

#include <cyclescope/cyclescope.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <thread>

namespace demo {
namespace {

constexpr std::size_t kernel_side = 5;
constexpr std::size_t feature_side = image_side - kernel_side + 1;
constexpr std::size_t hidden_units = 96;
constexpr std::size_t classes = 48;

using Image = std::array<float, image_side * image_side>;
using Features = std::array<float, feature_side * feature_side>;

std::vector<float> random_weights(std::size_t count) {
  std::minstd_rand random(count);
  std::normal_distribution<float> normal(0, 0.1F);
  std::vector<float> weights(count);
  std::generate(weights.begin(), weights.end(), [&] { return normal(random); });
  return weights;
}

Image decode(const Request& request) {
  CYCLESCOPE("decode");
  Image image{};
  std::transform(request.pixels.begin(), request.pixels.end(), image.begin(),
                 [](unsigned char pixel) { return std::pow(static_cast<float>(pixel) / 255, 2.2F); });
  return image;
}

Features alloc_buffer(const Request& request) {
  CYCLESCOPE("alloc_buffer");
  if (request.needs_big_buffer) {
    constexpr std::size_t bytes = 4 << 20;
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
      madvise(memory, bytes, MADV_NOHUGEPAGE);
      for (std::size_t offset = 0; offset < bytes; offset += 4096)
        static_cast<volatile char*>(memory)[offset] = 1;
      munmap(memory, bytes);
    }
  }
  return {};
}

void conv2d(const Image& image, std::span<const float> kernel, int passes, Features& features) {
  CYCLESCOPE("conv2d");
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < features.size(); ++i) {
      const float* window = &image[i / feature_side * image_side + i % feature_side];
      float sum = 0;
      for (std::size_t k = 0; k < kernel.size(); ++k)
        sum += kernel[k] * window[k / kernel_side * image_side + k % kernel_side];
      features[i] += sum / static_cast<float>(passes);
    }
  }
}

void gemm(std::span<const float> weights, std::span<const float> input, std::span<float> output) {
  CYCLESCOPE("gemm");
  for (std::size_t row = 0; row < output.size(); ++row)
    output[row] = std::inner_product(input.begin(), input.end(), &weights[row * input.size()], 0.0F);
}

void relu(std::span<float> values) {
  CYCLESCOPE("relu");
  for (float& value : values) value = std::max(value, 0.0F);
}

void softmax(std::span<float> scores) {
  CYCLESCOPE("softmax");
  float sum = 0;
  for (float& score : scores) sum += score = std::exp(score);
  for (float& score : scores) score /= sum;
}

}  // namespace

Model::Model()
    : kernel_(random_weights(kernel_side * kernel_side)),
      hidden_weights_(random_weights(hidden_units * feature_side * feature_side)),
      output_weights_(random_weights(classes * hidden_units)) {}

std::size_t Model::infer(const Request& request) {
  // Being counted gives it causes even where perf events are refused.
  CYCLESCOPE_COUNTED("infer");
  CYCLESCOPE_TAG("tenant", request.tenant);
  CYCLESCOPE_TAG("passes", request.augmentations);
  if (const std::optional<std::size_t> known = cache_->get(request.id)) return *known;
  const Image image = decode(request);
  Features features = alloc_buffer(request);
  std::array<float, kernel_side * kernel_side> kernel{};
  {
    CYCLESCOPE("load_weights");
    const std::lock_guard lock(weights_mutex_);
    std::copy(kernel_.begin(), kernel_.end(), kernel.begin());
  }
  conv2d(image, kernel, request.augmentations, features);
  relu(features);
  std::array<float, hidden_units> hidden{};
  gemm(hidden_weights_, features, hidden);
  relu(hidden);
  std::array<float, classes> scores{};
  gemm(output_weights_, hidden, scores);
  softmax(scores);
  const auto best = static_cast<std::size_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
  cache_->put(request.id, best);
  return best;
}

void Model::reload_weights() {
  const std::lock_guard lock(weights_mutex_);
  CYCLESCOPE_EVENT("reload", "reloading the weights");
  std::this_thread::sleep_for(std::chrono::milliseconds(9));
  std::rotate(kernel_.begin(), kernel_.begin() + 1, kernel_.end());
}

}  // namespace demo

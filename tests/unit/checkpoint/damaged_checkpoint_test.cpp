// What a resume finds when the newest checkpoint of a real run is damaged.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "base/hdf5_handle.h"
#include "checkpoint/run_directory.h"
#include "data/formats/file_bytes.h"
#include "job/job.h"
#include "nestgrad/core/random.h"

namespace nestgrad::testing {
namespace {

H5D_layout_t layout_of(const Path& path, const char* name) {
  const Hdf5Handle file = open_hdf5(path), dataset(H5Dopen2(file, name, H5P_DEFAULT));
  return H5Pget_layout(Hdf5Handle(H5Dget_create_plist(dataset)));
}

class DamagedCheckpoint : public ::testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(directory.path());
    std::string table = "a,b,label\n";
    for (int row = 0; row < 1100; ++row)
      table += fmt::format("{},{},{}\n", row % 7, row % 11, row % 2);
    const std::string rows = directory / "rows.csv";
    write_in_place(rows, table);
    SingleRank collective;
    Job(collective, {.subject = "hyperclean",
                     .overrides = {{"data.train", rows},
                                   {"data.validation", rows},
                                   {"run.steps", 20},
                                   {"run.baselines", false},
                                   {"problem.refit", 0}},
                     .out = directory.path()})
        .finish();
    ASSERT_EQ(layout_of(newest, "solver/x"), H5D_CHUNKED);
    ASSERT_EQ(layout_of(newest, "solver/y"), H5D_COMPACT);
    sound = read_bytes(newest);
    hash = read_snapshot(newest).content.hash();
    // The previous checkpoint is empty, so that falling back to it is quick.
    write_snapshot(directory / RunDirectory::kPreviousCheckpoint, "checkpoint", {});
  }
  void TearDown() override { std::filesystem::remove_all(directory.path()); }

  /// Flips one bit. A resume must then read the true content, or fall back to the previous file.
  void flip(Index bit) {
    SCOPED_TRACE(fmt::format("bit {} of byte {}", bit % 8, bit / 8));
    std::string flipped = sound;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << bit % 8));
    unlink(newest.c_str());
    write_in_place(newest, flipped);
    const FoundCheckpoint found = directory.newest_checkpoint().value_or(FoundCheckpoint());
    if (found.path == newest) {
      EXPECT_EQ(found.stored.content.hash(), hash);
      ++harmless;
    } else {
      EXPECT_EQ(found.path, directory / RunDirectory::kPreviousCheckpoint);
      EXPECT_THAT(found.damage, ::testing::HasSubstr(newest.string()));
      ++refused;
    }
  }
  void report() const {
    fmt::print("{} bytes: {} refused, {} harmless\n", sound.size(), refused, harmless);
  }

  RunDirectory directory{::testing::TempDir() + "nestgrad-damage-" + std::to_string(getpid())};
  const Path newest = directory / RunDirectory::kCheckpoint;
  std::string sound;
  std::uint64_t hash = 0;
  int refused = 0;
  int harmless = 0;
};

TEST_F(DamagedCheckpoint, EveryTruncationIsRefused) {
  for (std::size_t size = sound.size(); size-- > 0; ++refused) {
    std::filesystem::resize_file(newest, size);
    ASSERT_THROW(read_snapshot(newest, "checkpoint"), DamagedFile) << size << " bytes";
  }
  report();
}

TEST_F(DamagedCheckpoint, RandomFlipsAreRefusedOrHarmless) {
  Random random({.seed = 1});
  for (int i = 0; i < 2000; ++i) flip(random.below(8 * std::ssize(sound)));
  report();
}

/// The headers hold HDF5's versions and sizes, and nestgrad's file kind and format version. Damage
/// there must not be taken for a file of another kind or version, which would stop the resume.
TEST_F(DamagedCheckpoint, NoFlipInTheHeadersBlocksTheFallBack) {
  for (Index bit = 0; bit < 8 * 64; ++bit) flip(bit);
  for (const char* attribute : {"nestgrad", "format_version"}) {
    const Index first = static_cast<Index>(sound.find(attribute));
    ASSERT_GT(first, 0);
    for (Index bit = 8 * first; bit < 8 * (first + 48); ++bit) flip(bit);
  }
  report();
}

}  // namespace
}  // namespace nestgrad::testing

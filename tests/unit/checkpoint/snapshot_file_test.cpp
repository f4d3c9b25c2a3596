#include "checkpoint/snapshot_file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "data/formats/file_bytes.h"
#include "support/blobs.h"

namespace nestgrad::testing {
namespace {

class SnapshotFile : public ::testing::Test {
 protected:
  SnapshotFile() {
    content.put("solver/x", random_floats(1100, 1));
    content.put("empty", std::vector<double>());
    content.put("table", std::vector<Index>{1, 2, 3, 4, 5, 6}, {2, 3});
    content.put_scalar<Index>("solver/step", 7);
    content.put_texts("labels", {"é", "", "longer"});
    write_snapshot(path, "checkpoint", content);
  }
  ~SnapshotFile() override { unlink(path.c_str()); }

  const Path path = ::testing::TempDir() + "nestgrad-" + std::to_string(getpid()) + ".h5";
  Snapshot content;
};

TEST_F(SnapshotFile, RoundTrips) {
  const Snapshot again = read_snapshot(path, "checkpoint").content;
  EXPECT_EQ(again.hash(), content.hash());
  EXPECT_EQ(again.get<float>("solver/x"), random_floats(1100, 1));
  EXPECT_THAT(again.texts("labels"), ::testing::ElementsAre("é", "", "longer"));
  EXPECT_THROW(read_snapshot(path, "result"), InputError);
}

TEST_F(SnapshotFile, NoFlippedBitGivesWrongContent) {
  const std::string sound = read_bytes(path);
  std::size_t tried = 0, caught = 0;
  for (std::size_t at = 0; at < sound.size(); at += 3, ++tried) {
    std::string flipped = sound;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
    unlink(path.c_str());
    write_in_place(path, flipped);
    try {
      EXPECT_EQ(read_snapshot(path).content.hash(), content.hash()) << "byte " << at;
    } catch (const DamagedFile&) {
      ++caught;
    }
  }
  EXPECT_GT(caught, tried * 0.95);  // The rest is unused space.
}

TEST_F(SnapshotFile, CutFileIsDamaged) {
  const std::string sound = read_bytes(path);
  for (const std::size_t size : {std::size_t{0}, sound.size() / 2, sound.size() - 1}) {
    write_in_place(path, sound.substr(0, size));
    EXPECT_THROW(read_snapshot(path), DamagedFile);
  }
}

TEST_F(SnapshotFile, FailedWriteLeavesTheOldFile) {
  EXPECT_THROW(write_snapshot(path, "checkpoint", {}, [] { throw InputError("interrupted"); }),
               InputError);
  EXPECT_EQ(read_snapshot(path).content.hash(), content.hash());
  EXPECT_FALSE(file_exists(path.string() + ".partial"));
}

}  // namespace
}  // namespace nestgrad::testing

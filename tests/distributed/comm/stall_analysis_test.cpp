#include "distributed/comm/stall_analysis.h"

#include <gmock/gmock.h>

#include "distributed/comm/message.h"
#include "distributed/comm/ranks.h"

namespace dnv2::comm {
namespace {

using testing::HasSubstr;

constexpr Seconds kTimeout{10};
constexpr Call kFirstBucket{7, Collective::kGradients, 0};
constexpr Call kSecondBucket{7, Collective::kGradients, 1};
constexpr Call kVote{7, Collective::kVote};

// Three ranks that have all made the same two calls, and nothing since.
class Diagnosis : public testing::Test {
 protected:
  Diagnosis() {
    for (int rank = 0; rank < 3; ++rank) {
      ranks.push_back({{rank, "node" + std::to_string(rank), 0, 100, {kFirstBucket, kSecondBucket}},
                       Seconds{},
                       kTimeout});
    }
  }

  Failure verdict() const { return diagnose(ranks, kTimeout).value_or(Failure{"alive", 0}); }

  std::vector<RankView> ranks;
};

TEST_F(Diagnosis, OneSlowRankKeepsTheJobAlive) {
  ranks[2].since_progress = kTimeout / 2;
  EXPECT_EQ(verdict().message, "alive");
}

TEST_F(Diagnosis, ASilentRankIsNamedEvenWhileOthersWork) {
  ranks[0].since_progress = {};
  ranks[1].since_heard = kTimeout;
  EXPECT_THAT(verdict().message,
              HasSubstr("rank 1 on node1 has not answered since gradient bucket 1 of step 7"));
}

TEST_F(Diagnosis, TheRankThatIsBehindIsNamed) {
  ranks[2].latest.recent_calls.pop_back();
  --ranks[2].latest.call_count;
  EXPECT_THAT(verdict().message,
              HasSubstr("rank 2 on node2 is stuck after gradient bucket 0 of "
                        "step 7, and has not joined gradient bucket 1 of step 7"));
}

TEST_F(Diagnosis, RanksInStepBlameTheDevices) {
  EXPECT_THAT(verdict().message, HasSubstr("a device or the network"));
  EXPECT_EQ(verdict().status, kFailure);
}

TEST_F(Diagnosis, ASkipIsBlamedOnTheSkipperEvenIfThatIsTheFirstRank) {
  ranks[0].latest.recent_calls.back() = kVote;
  ranks[1].latest.failure = "MPI_Test failed";
  ranks[1].latest.failure_status = kFailure;
  EXPECT_EQ(
      verdict().message,
      "rank 0 on node0 skipped gradient bucket 1 of step 7 and went on to the vote of step 7");
}

TEST_F(Diagnosis, AStallInTheProbeIsTheTransports) {
  for (RankView& rank : ranks) rank.latest.recent_calls.back() = {0, Collective::kProbe};
  EXPECT_EQ(verdict().status, kTransportFailure);
}

TEST(Message, CarriesNestedValues) {
  const Heartbeat sent{2, "host", 5, 9, {kVote}, std::string("a\0b", 3), kMistake};
  const std::string bytes = to_bytes(sent);
  const auto received = from_bytes<Heartbeat>(bytes);
  EXPECT_TRUE(Heartbeat::fields(received) == Heartbeat::fields(sent));
  EXPECT_THROW(from_bytes<Heartbeat>(bytes.substr(0, bytes.size() - 1)), std::length_error);
}

TEST(Ranks, ACallOutOfTheScheduleIsRefusedEvenOnOneRank) {
  Ranks ranks(kTimeout);
  ranks.set_step(3);
  EXPECT_THAT(ranks.gather(Collective::kVote, 42), testing::ElementsAre(42));
  EXPECT_THROW(ranks.enter(Collective::kGradients), std::logic_error);
}

}  // namespace
}  // namespace dnv2::comm

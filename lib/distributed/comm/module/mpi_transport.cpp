#include <mpi.h>

#include <array>
#include <list>
#include <vector>

#include "base/error.h"
#include "distributed/comm/transport.h"

namespace dnv2::comm {
namespace {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("{} failed: {}", call, text.data());
}

bool is_complete(MPI_Request& request) {
  int complete = 0;
  check(MPI_Test(&request, &complete, MPI_STATUS_IGNORE), "MPI_Test");
  return complete != 0;
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int threading = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading), "MPI_Init_thread");
    if (threading != MPI_THREAD_MULTIPLE) throw Error("this MPI lacks MPI_THREAD_MULTIPLE");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &placement_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &placement_.size);
    check(MPI_Comm_dup(MPI_COMM_WORLD, &notes_), "MPI_Comm_dup");
    outbox_.resize(placement_.size);

    MPI_Comm host = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host),
          "MPI_Comm_split_type");
    MPI_Comm_rank(host, &placement_.local_rank);
    MPI_Comm_size(host, &placement_.local_size);
    MPI_Comm_free(&host);
  }

  Placement placement() const override { return placement_; }

  Pending start_sum(std::span<float> values) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT,
                         MPI_SUM, MPI_COMM_WORLD, &request),
          "MPI_Iallreduce");
    return [request]() mutable { return is_complete(request); };
  }

  Pending start_gather(void* all, std::span<const int> sizes,
                       std::span<const int> offsets) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, sizes.data(), offsets.data(), MPI_BYTE,
                          MPI_COMM_WORLD, &request),
          "MPI_Iallgatherv");
    return [request]() mutable { return is_complete(request); };
  }

  void post_note(int rank, const std::string& note) override {
    Letter& outgoing = outbox_[rank];
    if (!is_complete(outgoing.request)) return;
    outgoing.note = note;
    check(MPI_Isend(outgoing.note.data(), static_cast<int>(note.size()), MPI_BYTE, rank, 0, notes_,
                    &outgoing.request),
          "MPI_Isend");
  }

  // Receives a side-channel message without blocking: a long one's sender may stall midway.
  std::optional<std::string> take_note() override {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    check(MPI_Improbe(MPI_ANY_SOURCE, 0, notes_, &found, &message, &status), "MPI_Improbe");
    if (found != 0) {
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      Letter& letter = inbox_.emplace_back(std::string(size, '\0'));
      check(MPI_Imrecv(letter.note.data(), size, MPI_BYTE, &message, &letter.request),
            "MPI_Imrecv");
    }
    for (auto letter = inbox_.begin(); letter != inbox_.end(); ++letter) {
      if (!is_complete(letter->request)) continue;
      std::string note = std::move(letter->note);
      inbox_.erase(letter);
      return note;
    }
    return std::nullopt;
  }

  void finish() override { MPI_Finalize(); }
  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Letter {
    std::string note;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  Placement placement_;
  MPI_Comm notes_ = MPI_COMM_NULL;
  std::vector<Letter> outbox_;  // the latest message to each rank, indexed by rank
  std::list<Letter> inbox_;
};

}  // namespace
}  // namespace dnv2::comm

dnv2::comm::Transport* dnv2_connect_mpi() { return new dnv2::comm::MpiTransport; }

// Each rank sends to the next in a ring.
#include "catalogue/catalogue.hpp"

namespace gpuaware {
namespace {

struct Ends {
  Buffer from;
  Buffer to;
};

Ends ring_buffers(Script& s, int distance = 1) {
  const Ends ends{s.source(s.bytes), s.target(s.bytes)};
  s.expect(ends.to, s.bytes, s.previous(distance));
  return ends;
}

Arguments to_next(const Script& s, Buffer from) { return {from, s.bytes, mpi_byte, s.next(), 0, Comm{}}; }
Arguments from_previous(const Script& s, Buffer to) {
  return {to, s.bytes, mpi_byte, s.previous(), 0, Comm{}};
}

void sendrecv(Script& s) {
  const Ends ends = ring_buffers(s);
  s.sendrecv(ends.from, ends.to, s.bytes, mpi_byte);
}

void self(Script& s) {
  const Ends ends = ring_buffers(s, 0);
  s.in_turns([&] { s.sendrecv(ends.from, ends.to, s.bytes, mpi_byte, 0); });
}

// Counted in ints, since the count in bytes would not fit one.
void huge_message(Script& s) {
  const Buffer from = s.source(s.bytes, Lifetime::fresh);
  const Buffer to = s.target(s.bytes, Lifetime::fresh);
  s.sendrecv(from, to, s.bytes / sizeof(int), mpi_int);
  s.expect(to, s.bytes - s.bytes % sizeof(int), s.previous());
}

void sendrecv_replace(Script& s) {
  const Buffer both = s.source(s.bytes);
  s.call("MPI_Sendrecv_replace",
         {both, s.bytes, mpi_byte, s.next(), 0, s.previous(), 0, Comm{}, mpi_status_ignore});
  s.expect(both, s.bytes, s.previous());
}

// The receive is posted first everywhere, as the ready mode demands and the others allow.
void send_in_mode(Script& s, const std::string& mode) {
  const Ends ends = ring_buffers(s);
  const Object receive = s.start("MPI_Irecv", from_previous(s, ends.to));
  if (mode == "Rsend") s.call("MPI_Barrier", {Comm{}});
  s.operation(mode, to_next(s, ends.from));
  s.wait(receive);
}

void send(Script& s) { send_in_mode(s, "Send"); }
void ssend(Script& s) { send_in_mode(s, "Ssend"); }
void rsend(Script& s) { send_in_mode(s, "Rsend"); }

void bsend(Script& s) {
  const Bytes room = s.bytes + 4 * kib;
  s.call("MPI_Buffer_attach", {s.host_scratch(room), room});
  send_in_mode(s, "Bsend");
  s.call("MPI_Buffer_detach", {s.object("void*").out(), s.object("int").out()});
}

// The message is there before its receive, so it takes the path for unexpected messages.
void recv(Script& s) {
  const Ends ends = ring_buffers(s);
  const Object sent = s.start("MPI_Isend", to_next(s, ends.from));
  s.call("MPI_Probe", {s.previous(), 0, Comm{}, mpi_status_ignore});
  Arguments receive = from_previous(s, ends.to);
  receive.emplace_back(mpi_status_ignore);
  s.call("MPI_Recv", receive);
  s.wait(sent);
}

void persistent(Script& s) {
  const Ends ends = ring_buffers(s);
  const Object requests[] = {s.start("MPI_Recv_init", from_previous(s, ends.to)),
                             s.start("MPI_Send_init", to_next(s, ends.from))};
  const auto exchange = [&] {
    for (const Object& request : requests) s.call("MPI_Start", {request.out()});
    for (const Object& request : requests) s.wait(request);
  };
  exchange();
  s.verify(ends.to, "first start");
  s.next_round();
  s.rewrite(ends.from);
  s.rewrite(ends.to);
  s.expect(ends.to, s.bytes, s.previous());
  exchange();
  for (const Object& request : requests) s.call("MPI_Request_free", {request.out()});
}

}  // namespace

Probes point_to_point_probes() {
  using namespace trait;
  const std::string group = "point-to-point";
  return {
      {"sendrecv", group, "MPI_Sendrecv with the next rank", sendrecv, core},
      {"isend", group, "MPI_Isend and MPI_Irecv", send, core | nonblocking},
      {"self", group, "MPI_Sendrecv to the same rank", self, core | local},
      {"send", group, "MPI_Send", send},
      {"recv", group, "MPI_Recv of a message that has already arrived", recv},
      {"ssend", group, "MPI_Ssend", ssend},
      {"issend", group, "MPI_Issend", ssend, nonblocking},
      {"rsend", group, "MPI_Rsend", rsend},
      {"irsend", group, "MPI_Irsend", rsend, nonblocking},
      {"bsend", group, "MPI_Bsend through a host buffer", bsend},
      {"ibsend", group, "MPI_Ibsend through a host buffer", bsend, nonblocking},
      {"sendrecv_replace", group, "MPI_Sendrecv_replace", sendrecv_replace},
      {"persistent", group, "MPI_Send_init and MPI_Recv_init, started twice", persistent},
      {"huge-message",
       group,
       "one MPI_Sendrecv above 2 GiB",
       huge_message,
       frees | thorough,
       {2 * gib + 4 * mib}},
  };
}

}  // namespace gpuaware

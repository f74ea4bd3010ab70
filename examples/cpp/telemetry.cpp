// Telemetry shaped as an engine subsystem is: Start, Tick, and a Shutdown that
// waits for the save. It sends JSON datagrams in Unreal's units to the bridge.
// It uses POSIX sockets, where an Unreal project would use FSocket.
//
//   tacho send udp://127.0.0.1:8421 --profile json
//   c++ -std=c++17 telemetry.cpp -o telemetry && ./telemetry 8421

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <locale>
#include <random>
#include <sstream>
#include <string>
#include <thread>

struct Vehicle {
  double x, y, z;   // cm, with Y to the right
  double speed;     // cm/s
  double steering;  // degrees of the wheel, positive to the right
  double throttle, brake;
  int gear;
};

class Telemetry {
 public:
  // The id must be of a-z, 0-9, _ and -. Other text would need JSON escapes.
  bool Start(int port, const std::string& id) {
    sockaddr_in bridge{};
    bridge.sin_family = AF_INET;
    bridge.sin_port = htons(port);
    bridge.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    session_ = R"({"id":")" + id + R"(","name":"Simulated in C++","driver":"sim-cpp"})";
    socket_ = socket(AF_INET, SOCK_DGRAM, 0);
    return socket_ >= 0 && connect(socket_, reinterpret_cast<sockaddr*>(&bridge), sizeof bridge) == 0;
  }

  // Never waits. The time is the simulation's own, in seconds.
  void Tick(double time, const Vehicle& v) {
    std::ostringstream fields;
    fields.imbue(std::locale::classic());  // never a decimal comma
    fields.precision(12);
    fields << R"("n":)" << count_++ << R"(,"time":)" << time << R"(,"position_x":)" << v.x << R"(,"position_y":)" << v.y
           << R"(,"position_z":)" << v.z << R"(,"speed":)" << v.speed << R"(,"steering":)" << v.steering << R"(,"throttle":)"
           << v.throttle << R"(,"brake":)" << v.brake << R"(,"gear":)" << v.gear;
    Send(fields.str());
  }

  // Returns the notice, or nothing if the bridge did not answer in time.
  std::string Shutdown(int seconds) {
    char answer[4096];
    ssize_t size = 0;
    for (int i = 0; i < seconds && size <= 0; i++) {
      Send(R"("end":true)");  // again each second, since a datagram can be lost
      pollfd wait{socket_, POLLIN, 0};
      if (poll(&wait, 1, 1000) > 0) size = recv(socket_, answer, sizeof answer, 0);
    }
    close(socket_);
    return size > 0 ? std::string(answer, size) : "";
  }

 private:
  // Each datagram names its session, so that any of them can be the first.
  void Send(const std::string& fields) {
    const std::string datagram = R"({"frame":"unreal","session":)" + session_ + "," + fields + "}";
    send(socket_, datagram.data(), datagram.size(), MSG_DONTWAIT);
  }

  int socket_ = -1;
  long count_ = 0;
  std::string session_;
};

int main(int argc, char** argv) {
  Telemetry telemetry;
  if (!telemetry.Start(argc > 1 ? std::atoi(argv[1]) : 8421, "cpp-" + std::to_string(std::random_device{}()))) {
    std::cerr << "cannot open a socket\n";
    return 1;
  }
  for (int frame = 0; frame <= 600; frame++) {  // ten simulated seconds
    const double t = frame / 60.0;
    telemetry.Tick(t, {80 * t * t, 60 * t * t, 0, 200 * t, 15, 0.4, 0, 1 + frame / 240});
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const std::string notice = telemetry.Shutdown(20);
  std::cout << (notice.empty() ? "no answer from the bridge" : notice) << "\n";
  return notice.find(R"("status":"complete")") == std::string::npos;
}

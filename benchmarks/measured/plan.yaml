# What the measured benchmark runs. recordings.py says where each recording comes from.

recordings:
  [laser, circuit, electrode, flag-chaotic, flag-periodic, geyser, gait, measles, blowflies, nino3,
   plankton, ecg, pendulum, silverbox, tanks, emps]

# Each is a call of palrnn.fit, with these options.
palrnn:
  default: {}

peers: [linear, analogues, pyedm, reservoirpy]

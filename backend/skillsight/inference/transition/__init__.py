"""The likelihood and the students' posterior under the transition structure."""

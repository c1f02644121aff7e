<?xml version="1.0"?>
<!-- The Sawyer's chain and limits. Links have no shape. -->
<robot name="sawyer">
  <link name="base"/>
  <link name="right_l0"/>
  <joint name="right_j0" type="revolute">
    <parent link="base"/><child link="right_l0"/>
    <origin xyz="0 0 0.08" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0503" upper="3.0503" velocity="1.74" effort="80"/>
  </joint>
  <link name="right_l1"/>
  <joint name="right_j1" type="revolute">
    <parent link="right_l0"/><child link="right_l1"/>
    <origin xyz="0.081 0.05 0.237" rpy="-1.5707963267948966 1.5707963267948966 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.8095" upper="2.2736" velocity="1.328" effort="80"/>
  </joint>
  <link name="right_l2"/>
  <joint name="right_j2" type="revolute">
    <parent link="right_l1"/><child link="right_l2"/>
    <origin xyz="0 -0.14 0.1425" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0426" upper="3.0426" velocity="1.957" effort="40"/>
  </joint>
  <link name="right_l3"/>
  <joint name="right_j3" type="revolute">
    <parent link="right_l2"/><child link="right_l3"/>
    <origin xyz="0 -0.042 0.26" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0439" upper="3.0439" velocity="1.957" effort="40"/>
  </joint>
  <link name="right_l4"/>
  <joint name="right_j4" type="revolute">
    <parent link="right_l3"/><child link="right_l4"/>
    <origin xyz="0 -0.125 -0.1265" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9761" upper="2.9761" velocity="3.485" effort="9"/>
  </joint>
  <link name="right_l5"/>
  <joint name="right_j5" type="revolute">
    <parent link="right_l4"/><child link="right_l5"/>
    <origin xyz="0 0.031 0.275" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9761" upper="2.9761" velocity="3.485" effort="9"/>
  </joint>
  <link name="right_l6"/>
  <joint name="right_j6" type="revolute">
    <parent link="right_l5"/><child link="right_l6"/>
    <origin xyz="0 -0.11 0.1053" rpy="-1.5707963267948966 -0.17453 3.1416"/><axis xyz="0 0 1"/>
    <limit lower="-4.7124" upper="4.7124" velocity="4.545" effort="9"/>
  </joint>
  <link name="right_hand"/>
  <joint name="right_hand" type="fixed">
    <parent link="right_l6"/><child link="right_hand"/>
    <origin xyz="0 0 0.0245" rpy="0 0 1.570796"/>
  </joint>
  <link name="right_gripper_tip"/>
  <joint name="right_gripper_tip" type="fixed">
    <parent link="right_hand"/><child link="right_gripper_tip"/>
    <origin xyz="0 0 0.13562" rpy="0 0 0"/>
  </joint>
</robot>

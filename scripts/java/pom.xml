<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Only a list of jars: the broker and the Java client that we test and time against. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>fenceline</groupId>
  <artifactId>kafka-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>
